"""Replaces the link `examples` in a checkout without symbolic links. Python prefers the link if it works."""

from pathlib import Path

__path__ = [str(Path(__file__).parents[1] / "examples")]
