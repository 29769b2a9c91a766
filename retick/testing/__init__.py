"""Tools for testing a game: its determinism, and its matches on a simulated network."""

from .determinism import check
from .failed import Failed
from .goldens import golden
from .network import Network
from .plan import Corrupt, Outage
from .runs import states
from .strategies import arrivals, fixeds, inputs, links, pads, vectors
from .virtual import simulate

# fmt: off
__all__ = [  # noqa: RUF022
    "check", "simulate", "golden", "states", "Failed", "Network",
    "Corrupt", "Outage",
    "fixeds", "vectors", "pads", "inputs", "arrivals", "links",
]
# fmt: on
