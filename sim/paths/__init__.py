"""Shortest paths and flow fields on tile maps."""
