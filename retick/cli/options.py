"""The flags that several commands share, and the reading of their values."""

import re
import secrets
from typing import Annotated, Any

from typer import Argument, Option

from ..net.link import Link
from ..start import Delay
from ..testing.plan import Corrupt, Fault, Outage, Plan

_GAME_HELP = "An example's name, module:attr or file.py:attr."
_LINK, _PACING, _FAULTS = "Each guest's link", "Pacing", "Faults (repeatable)"

GameArgument = Annotated[str, Argument(metavar="GAME", help=_GAME_HELP, show_default=False)]
OptionalGame = Annotated[str, Argument(metavar="[GAME]", help=_GAME_HELP)]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="An argument for the game's function.")
]
Peers = Annotated[int | None, Option(metavar="N", help="How many peers play: 4, or all that the game seats.")]
Frames = Annotated[int, Option(metavar="N", help="The most frames to play.")]
Seed = Annotated[int | None, Option(metavar="N", help="The seed. Random unless given.")]
Json = Annotated[bool, Option("--json", help="Write one JSON object to standard output.")]
Seats = Annotated[int, Option(metavar="N", help="How many seats this peer plays, with bots.")]
Timeout = Annotated[float, Option(metavar="SECONDS", help="How long the other side may be silent.")]
Rtt = Annotated[float, Option(metavar="MS", help="Added round trip.", rich_help_panel=_LINK)]
Jitter = Annotated[float, Option(metavar="MS", help="Variation of each one-way trip.", rich_help_panel=_LINK)]
Loss = Annotated[float, Option(metavar="PERCENT", help="Loss in each direction.", rich_help_panel=_LINK)]
LinkKind = Annotated[str, Option(metavar="tcp|datagram", help="What a loss does.", rich_help_panel=_LINK)]
DelayText = Annotated[str, Option(metavar="N|auto", help="Input delay in frames.", rich_help_panel=_PACING)]
Window = Annotated[
    int, Option(metavar="N", help="Frames that may be predicted; 0 is lockstep.", rich_help_panel=_PACING)
]
LateText = Annotated[
    str | None, Option(metavar="wait|deadline", help="What a late input does.", rich_help_panel=_PACING)
]
Corruptions = Annotated[
    list[str] | None, Option(metavar="PEER@FRAME", help="Damage a guest's state.", rich_help_panel=_FAULTS)
]
Outages = Annotated[
    list[str] | None,
    Option(
        metavar="PEER@FRAME+MS", help="Cut a link; add :up or :down for one way.", rich_help_panel=_FAULTS
    ),
]

_FAULT_FORMS = {
    "corrupt": (Corrupt, r"(\d+)@(\d+)", "PEER@FRAME, as in 2@300"),
    "outage": (Outage, r"(\d+)@(\d+)\+(\d+)(?:ms)?(?::(up|down))?", "PEER@FRAME+MS, as in 1@300+250"),
}


def _faults(flags: dict[str, Any]) -> tuple[Fault, ...]:
    faults = []
    for flag, (kind, pattern, form) in _FAULT_FORMS.items():
        for text in flags[flag] or ():
            found = re.fullmatch(pattern, "".join(text.lower().split())[:100])
            if not found:
                raise ValueError(f"--{flag} takes {form}, not {text!r}")
            faults.append(kind(*[int(part) if part.isdigit() else part for part in found.groups() if part]))
    return tuple(faults)


def delay_of(text: str) -> Delay:
    if text.strip().lower() == "auto":
        return "auto"
    try:
        return int(text)
    except ValueError:
        raise ValueError(f"--delay takes a number of frames or auto, not {text!r}") from None


def word(text: str | None) -> Any:
    """One of a flag's few words, in either case. The library checks which."""
    return text and text.strip().lower()


def link_of(flags: dict[str, Any]) -> Link:
    return Link(
        rtt_ms=flags["rtt"], jitter_ms=flags["jitter"], loss_percent=flags["loss"], kind=word(flags["link"])
    )


def plan_of(flags: dict[str, Any], max_players: int) -> Plan:
    """The plan that the flags of `match` or `simulate` describe."""
    return Plan(
        peers=min(4, max_players) if flags["peers"] is None else flags["peers"],
        frames=flags["frames"],
        seed=secrets.randbits(32) if flags["seed"] is None else flags["seed"],
        link=link_of(flags),
        delay=delay_of(flags["delay"]),
        max_prediction=flags["max_prediction"],
        late=word(flags["late"]),
        faults=_faults(flags),
    )


def flags_of(plan: Plan) -> list[str]:
    """The flags that describe a plan."""
    link, late = plan.link, {"late": plan.late} if plan.late else {}
    values: dict[str, Any] = {
        "seed": plan.seed,
        "peers": plan.peers,
        "frames": plan.frames,
        "link": link.kind,
        "rtt": link.rtt_ms,
    }
    values |= {"jitter": link.jitter_ms, "loss": link.loss_percent, "delay": plan.delay, **late}
    flags = [
        f"--{name}={value}" for name, value in (values | {"max-prediction": plan.max_prediction}).items()
    ]
    return flags + [f"--{type(fault).__name__.lower()}={fault}" for fault in plan.faults]
