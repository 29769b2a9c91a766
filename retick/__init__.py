"""Deterministic rollback and lockstep for Python games. The names in `__all__` are the public ones."""

from importlib import import_module
from typing import TYPE_CHECKING

from .net.events import (
    Chat,
    Desynced,
    HostChanged,
    Lagging,
    Loading,
    MatchBegan,
    MatchEnded,
    Member,
    NoHeir,
    Paused,
    PeerChanged,
    PeerJoined,
    PeerLeft,
    Phase,
    Reachable,
    Reason,
    Reconnected,
    Reconnecting,
    Repaired,
    Resumed,
    SettingsChanged,
    Unreachable,
    WriteFailed,
)
from .net.stats import RemoteStats, Stats
from .net.transports.link import Link
from .rollback.diagnose.diffs import Difference, diff
from .rollback.effects import Cancelled, Confirmed, Event, Started
from .rollback.timeline import Timeline
from .sim.compiler.entry import compiled
from .sim.compiler.prepare import prepare
from .sim.context import Context, Effect
from .sim.errors import CompileError, NetworkError, PoolFull, ReplayError, RetickError, StaleError
from .sim.game import Game
from .sim.geometry.grid import Grid
from .sim.geometry.rays import Hit, raycast
from .sim.geometry.shapes import Box, Circle, TileMap, overlaps, separation
from .sim.geometry.slides import Slide, move_and_slide
from .sim.geometry.within import within
from .sim.log import Log, run
from .sim.machine import checksum
from .sim.numbers.arrays import FixedArray, IntArray
from .sim.numbers.choose import clamp, lerp, move_toward, sign, where
from .sim.numbers.fixed import Fixed
from .sim.numbers.masks import BoolArray
from .sim.numbers.maths import (
    PI,
    TAU,
    acos,
    asin,
    atan,
    atan2,
    ceil,
    cos,
    degrees,
    exp,
    floor,
    hypot,
    log,
    log2,
    pow,
    radians,
    round,
    sin,
    sqrt,
    tan,
)
from .sim.numbers.quat import Quat
from .sim.numbers.rng import Random
from .sim.numbers.vec2 import Vec2, Vec2Array
from .sim.numbers.vec3 import Vec3, Vec3Array
from .sim.schema.declare import array, blend, bounded, many, per_seat, pool, remembered, table, text
from .sim.schema.forms import Command, Profile, Settings
from .sim.schema.handles import NO_HANDLE, Handle
from .sim.schema.inputs import Input, Inputs, button, commands, held, tap
from .sim.storage.lists import List
from .sim.storage.pools import Pool
from .sim.storage.records import Record
from .sim.storage.state import State
from .sim.storage.tables import Table

if TYPE_CHECKING:
    from .peer import Peer
    from .replays import Replay, replay
    from .start import host, join, local
else:
    # The protocols and ZeroMQ load on first use: a game's rules and its tests need neither.
    _LAZY = {
        "Peer": "peer",
        "Replay": "replays",
        "replay": "replays",
        "host": "start",
        "join": "start",
        "local": "start",
    }

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".{_LAZY[name]}", __name__), name)

    def __dir__() -> list[str]:
        return __all__


# fmt: off
__all__ = [  # noqa: RUF022
    # Numbers
    "Fixed", "Vec2", "FixedArray", "IntArray", "BoolArray", "Vec2Array", "Random", "PI", "TAU",
    "Vec3", "Vec3Array", "Quat",
    "sqrt", "hypot", "sin", "cos", "tan", "asin", "acos", "atan2", "exp", "log", "pow",
    "floor", "ceil", "round", "clamp", "lerp", "where",
    "atan", "log2", "degrees", "radians", "sign", "move_toward",
    # Collisions
    "Grid", "Circle", "Box", "TileMap", "overlaps", "separation", "within",
    "raycast", "Hit", "move_and_slide", "Slide",
    # Declaring a game
    "State", "Record", "Table", "Pool", "List", "Handle", "NO_HANDLE",
    "table", "per_seat", "pool", "bounded", "array", "blend", "remembered",
    "Input", "Inputs", "held", "button", "tap", "Effect", "Context", "Game", "compiled", "prepare",
    "Settings", "Profile", "Command", "commands", "text", "many",
    # Running it offline
    "run", "checksum", "diff", "Difference", "Log", "Timeline",
    # Playing it
    "host", "join", "local", "replay", "Peer", "Replay", "Phase", "Reason",
    "Stats", "RemoteStats", "Member", "Link",
    # Events
    "Event", "Started", "Confirmed", "Cancelled",
    "PeerJoined", "PeerChanged", "PeerLeft", "SettingsChanged", "Chat", "Loading", "MatchBegan",
    "Paused", "Resumed", "MatchEnded", "Reconnecting", "Reconnected", "Desynced", "Repaired",
    "Reachable", "Unreachable",
    "Lagging", "WriteFailed", "HostChanged", "NoHeir",
    # Errors
    "RetickError", "PoolFull", "StaleError", "NetworkError", "CompileError", "ReplayError",
]
# fmt: on
