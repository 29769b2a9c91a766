"""The libraries that only an extra installs."""

from __future__ import annotations

import importlib
from typing import Any


class MissingExtra(ImportError):
    """An optional dependency is not installed."""


def extra(module: str, name: str) -> Any:
    """An optional module, or an error that says what to install."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtra(f"this needs {error.name}: pip install '/path/to/retick[{name}]'") from None
