"""Tools for testing a game: its determinism, and its matches on a simulated network."""

from .determinism import check
from .failed import Failed
from .goldens import golden
from .network import Network
from .plan import Corrupt, Drift, Freeze, Join, Leave, Outage, Pause, Restart
from .runs import states
from .strategies import arrivals, fixeds, inputs, links, pads, vectors
from .virtual import simulate

# fmt: off
__all__ = [  # noqa: RUF022
    "check", "simulate", "golden", "states", "Failed", "Network",
    "Corrupt", "Outage", "Freeze", "Drift", "Pause", "Join", "Leave", "Restart",
    "fixeds", "vectors", "pads", "inputs", "arrivals", "links",
]
# fmt: on
