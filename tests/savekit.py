"""Helpers for tests of saves."""

from games import Pad

import retick as rt
from retick.testing import Network


def declare(base, name="World", /, **fields):
    """A declared class. Each field is a type, or a type and what stands to its right."""
    pairs = {key: field if type(field) is tuple else (field,) for key, field in fields.items()}
    body = {key: pair[1] for key, pair in pairs.items() if len(pair) > 1}
    return type(base)(name, (base,), {"__annotations__": {k: pair[0] for k, pair in pairs.items()}, **body})


def still(state, **options):
    """A game in which nothing happens."""
    return rt.Game("still", **{"state": state, "input": Pad, "step": lambda *_: None, **options})


def save_first_state(path, game, **options):
    with Network().host(game, players=1, **options) as peer:
        peer.save(path, overwrite=True)
    return path


def resumed(game, path, players=1, **options):
    with Network().host(game, players=players, seats=players, resume=path, **options) as peer:
        return peer
