"""Tools for testing a game: its determinism, and its matches on a simulated network."""

from .determinism import check
from .failed import Failed
from .faults import Corrupt, Drift, Freeze, Join, Kick, Kill, Leave, Outage, Partition, Pause, Relink, Restart
from .goldens import golden
from .network import Network
from .runs import states
from .simulation import simulate
from .strategies import arrivals, fixeds, inputs, links, pads, quats, vectors, vectors3

# fmt: off
__all__ = [  # noqa: RUF022
    "check", "simulate", "golden", "states", "Failed", "Network",
    "Corrupt", "Outage", "Freeze", "Drift", "Pause", "Join", "Leave", "Restart", "Kick", "Relink",
    "Kill", "Partition",
    "fixeds", "vectors", "vectors3", "quats", "pads", "inputs", "arrivals", "links",
]
# fmt: on
