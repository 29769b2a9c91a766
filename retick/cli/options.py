"""The flags that several commands share, and the reading of their values."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated, Any

from typer import Argument, Option

from ..controls import Delay
from ..dialling import DEFAULT_ADDRESS
from ..files import folder_at, unused
from ..net.transports.link import Link
from ..sim.disk import check_writable, refuse_same
from ..testing.faults import (
    Corrupt,
    Drift,
    Fault,
    Freeze,
    Join,
    Kick,
    Kill,
    Leave,
    Outage,
    Partition,
    Pause,
    Relink,
    Restart,
)
from ..testing.plan import Plan

_GAME_HELP = "An example's name, module:attr or file.py:attr."
TOKEN_VARIABLE = "RETICK_RELAY_TOKEN"
_FILES = "Files"
_LINK = "Each guest's link"
_PACING = "Pacing"
_FAULTS = "Faults (repeatable)"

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
Identity = Annotated[str | None, Option(metavar="FILE", help="Keeps the key that gets the seats back.")]
Record = Annotated[str | None, Option(metavar="FILE", help="Write a replay.", rich_help_panel=_FILES)]
Trace = Annotated[str | None, Option(metavar="DIR", help="Write traces, for plot.", rich_help_panel=_FILES)]
Reports = Annotated[
    str | None, Option(metavar="DIR", help="Where desync reports go.", rich_help_panel=_FILES)
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace files that exist.", rich_help_panel=_FILES)]
Address = Annotated[
    str | None,
    Option(metavar="HOST:PORT", help=f"Where to listen: {DEFAULT_ADDRESS} unless given. udp://… is QUIC."),
]
Relay = Annotated[str | None, Option(metavar="HOST:PORT", help="The relay, for joining by a room code.")]
RelayToken = Annotated[
    str | None, Option(metavar="TEXT", help=f"The relay's access token; or set {TOKEN_VARIABLE}.")
]
Advertise = Annotated[str | None, Option(metavar="HOST[:PORT]", help="The address for the invite.")]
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


def _fault_flag(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel=_FAULTS)


Freezes = Annotated[list[str] | None, _fault_flag("PEER@FRAME+MS", "Stop a peer's loop for a while.")]
Drifts = Annotated[list[str] | None, _fault_flag("PEER:PERCENT", "Let a peer's clock run fast or slow.")]
Pauses = Annotated[list[str] | None, _fault_flag("PEER@FRAME+MS", "Let a player pause the match.")]
Joins = Annotated[list[str] | None, _fault_flag("PEER@FRAME", "Let a guest join late.")]
Leaves = Annotated[list[str] | None, _fault_flag("PEER@FRAME", "Let a guest leave.")]
Restarts = Annotated[list[str] | None, _fault_flag("PEER@FRAME+MS", "Kill a guest, and start it again.")]
Kicks = Annotated[list[str] | None, _fault_flag("PEER@FRAME", "Let the host kick a guest.")]
Kills = Annotated[list[str] | None, _fault_flag("PEER@FRAME", "Let a peer die with no goodbye.")]
Partitions = Annotated[
    list[str] | None, _fault_flag("PEER@FRAME+MS[:PEERS]", "Cut a peer off from these others, or from all.")
]
Migrate = Annotated[bool, Option("--migrate", help="Let a guest take over if the host goes.")]
Relinks = Annotated[
    list[str] | None, _fault_flag("PEER@FRAME:RTT[,LOSS[,KBIT]]", "Change a guest's link in mid-match.")
]
Bandwidth = Annotated[
    float | None, Option(metavar="KBIT", help="Kilobits a second in each direction.", rich_help_panel=_LINK)
]

_NUMBER = r"(\d*\.?\d+)"
_AT = (r"(\d+)@(\d+)", "PEER@FRAME, as in 2@300")
_LASTING = (r"(\d+)@(\d+)\+(\d+)(?:ms)?", "PEER@FRAME+MS, as in 1@300+250")
_FAULT_FORMS: dict[Any, tuple[str, str]] = {
    Corrupt: _AT,
    Join: _AT,
    Leave: _AT,
    Kick: _AT,
    Kill: _AT,
    Partition: (
        _LASTING[0] + r"(?::(\d+(?:,\d+)*))?(?::(up|down))?",
        "PEER@FRAME+MS[:PEERS][:up|down], as in 0@300+2000:1,2",
    ),
    Relink: (
        rf"{_AT[0]}:{_NUMBER}(?:ms)?(?:,{_NUMBER}%?(?:,{_NUMBER})?)?",
        "PEER@FRAME:RTT[,LOSS[,KBIT]], as in 1@300:250,5",
    ),
    Freeze: _LASTING,
    Pause: _LASTING,
    Restart: _LASTING,
    Outage: (_LASTING[0] + "(?::(up|down))?", _LASTING[1]),
    Drift: (r"(\d+):([-+]?\d*\.?\d+)%?", "PEER:PERCENT, as in 1:-3"),
}


def _part(text: str) -> Any:
    if text.isalpha():
        return text
    return int(text) if text.lstrip("+-").isdigit() else float(text)


def _fault(kind: Any, parts: tuple[Any, ...]) -> Any:
    if kind is not Partition:
        return kind(*map(_part, filter(None, parts)))
    peer, frame, ms, others, direction = parts
    cut_from = tuple(map(int, others.split(","))) if others else ()
    return Partition(int(peer), int(frame), int(ms), cut_from, direction or "both")


def _faults(flags: dict[str, Any]) -> tuple[Fault, ...]:
    faults = []
    for kind, (pattern, form) in _FAULT_FORMS.items():
        for text in flags.get(flag := kind.__name__.lower()) or ():
            found = re.fullmatch(pattern, "".join(text.lower().replace("−", "-").split())[:100])
            if not found:
                raise ValueError(f"--{flag} takes {form}, not {text!r}")
            faults.append(_fault(kind, found.groups()))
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


def relay_of(flags: dict[str, Any]) -> dict[str, Any]:
    """The relay's arguments for `host` and `join`. A host with no relay ignores the environment's token."""
    token = flags["relay_token"]
    joins = flags.get("invite") or flags.get("join") or flags.get("watch")
    if token is None and (flags["relay"] or joins):
        token = os.environ.get(TOKEN_VARIABLE)
    return {"relay": flags["relay"], "relay_token": token}


def address_of(given: str | None) -> str:
    return DEFAULT_ADDRESS if given is None else given


def link_of(flags: dict[str, Any]) -> Link:
    return Link(
        rtt_ms=flags["rtt"],
        jitter_ms=flags["jitter"],
        loss_percent=flags["loss"],
        kind=word(flags["link"]),
        kbit_per_s=flags.get("bandwidth"),
    )


def plan_of(flags: dict[str, Any], max_players: int) -> Plan:
    """The plan that the flags of `match` or `simulate` describe."""
    return Plan(
        peers=min(4, max_players) if flags["peers"] is None else flags["peers"],
        spectators=flags.get("spectators", 0),
        frames=flags["frames"],
        seed=secrets.randbits(32) if flags["seed"] is None else flags["seed"],
        link=link_of(flags),
        delay=delay_of(flags["delay"]),
        max_prediction=flags["max_prediction"],
        late=word(flags["late"]),
        timeout_s=flags["timeout"],
        faults=_faults(flags),
        thin=tuple(flags.get("thin") or ()),
        focus=tuple(flags.get("focus") or ()),
        matches=flags.get("matches", 1),
        busy_lobby=flags.get("busy_lobby", False),
        migrate=flags["migrate"],
    )


def spare_the_game(flags: dict[str, Any]) -> None:
    """Raise if a file that is to be written is the game's source."""
    source = flags["game"].strip()
    for flag in ("record", "save", "out"):
        refuse_same(
            flags.get(flag), *(path for path in (source, source.rpartition(":")[0]) if path.endswith(".py"))
        )


def files_of(flags: dict[str, Any]) -> list[dict[str, Any]]:
    """The host's options about files in a whole match, and each guest's."""
    record = flags["record"]
    trace = flags["trace"]
    overwrite = flags["overwrite"]
    spare_the_game(flags)
    old = list(folder_at(trace).glob("peer-*.trace")) if trace else []
    if old and not overwrite:
        raise ValueError(f"{trace} already holds traces; choose another folder, or give --overwrite")
    if record:
        check_writable(record, overwrite)  # so that a bad path is known now
    return [
        {"record": record, "overwrite": True, "trace": trace},
        {"trace": trace, "desync_reports": flags["desync_reports"]},
    ]


@contextmanager
def replacing_traces(files: list[dict[str, Any]]) -> Iterator[None]:
    """Old traces stay until the match in this block is over. Till then the new ones are in a subfolder."""
    folder = folder_at(files[0]["trace"]) if files[0]["trace"] else None
    old = list(folder.glob("peer-*.trace")) if folder else []
    if not folder or not old:
        yield
        return
    staging = folder_at(unused(folder / "unfinished"))
    for options in files:
        options["trace"] = staging
    try:
        yield
        if new := [path.replace(folder / path.name) for path in list(staging.iterdir())]:
            for path in set(old) - set(new):
                path.unlink(missing_ok=True)
    finally:
        with suppress(OSError):  # it holds the traces of a match that broke off
            staging.rmdir()


def flags_of(plan: Plan) -> list[str]:
    """The flags that describe a plan."""
    link = plan.link
    late = {"late": plan.late} if plan.late else {}
    values: dict[str, Any] = {
        "seed": plan.seed,
        "peers": plan.peers,
        "spectators": plan.spectators,
        "frames": plan.frames,
        "timeout": plan.timeout_s,
        "link": link.kind,
        "rtt": link.rtt_ms,
    }
    values |= {"jitter": link.jitter_ms, "loss": link.loss_percent, "delay": plan.delay, **late}
    flags = [
        f"--{name}={value}" for name, value in (values | {"max-prediction": plan.max_prediction}).items()
    ]
    flags += [f"--thin={peer}" for peer in plan.thin]
    flags += [f"--focus={peer}" for peer in plan.focus]
    if plan.matches > 1:
        flags.append(f"--matches={plan.matches}")
    if plan.busy_lobby:
        flags.append("--busy-lobby")
    if plan.migrate:
        flags.append("--migrate")
    return flags + [f"--{type(fault).__name__.lower()}={fault}" for fault in plan.faults]
