"""Shortest paths and flow fields on tile maps, with the same bits on every peer."""

from .sim.paths.queries import Flow, find, flow

__all__ = ["Flow", "find", "flow"]
