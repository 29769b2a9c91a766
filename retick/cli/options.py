"""The flags that several commands share, and the reading of their values."""

import os
from typing import Annotated, Any

from typer import Argument, Option

from ..controls import Delay
from ..dialling import DEFAULT_ADDRESS
from ..net.transports.link import Link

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
ThinPeers = Annotated[list[int] | None, Option(metavar="PEER", help="Make this guest a thin client.")]
Migrate = Annotated[bool, Option("--migrate", help="Let a guest take over if the host goes.")]
Relinks = Annotated[
    list[str] | None, _fault_flag("PEER@FRAME:RTT[,LOSS[,KBIT]]", "Change a guest's link in mid-match.")
]
Bandwidth = Annotated[
    float | None, Option(metavar="KBIT", help="Kilobits a second in each direction.", rich_help_panel=_LINK)
]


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
