"""Tools for testing a game. The names in `__all__` are the public ones."""

from .network import Network

__all__ = ["Network"]
