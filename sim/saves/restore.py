"""From a save to the first state of a match, under today's game."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..codec import printable
from ..errors import ReplayError
from ..game import Game
from ..machine import Machine
from ..origin import Origin, with_profiles
from ..schema.forms import Form
from ..storage.arena import FINISHED, HEADER_BYTES, Arena
from .carrier import Carrier
from .past import Past
from .sheets import Save

_CHANGES_SHOWN = 5


def _listed(changes: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(changes))
    text = "; ".join(distinct[:_CHANGES_SHOWN])
    if len(distinct) > _CHANGES_SHOWN:
        text += f"; and {len(distinct) - _CHANGES_SHOWN} more"
    return printable(text)


def _require_same_game(game: Game, save: Save, name: str) -> None:
    if save.game != game.name:
        raise ReplayError(f"{name} is a save of another game: {save.game!r}, and not {game.name!r}")
    if save.players > game.max_players:
        raise ReplayError(f"{name} has {save.players} seats, and the game at most {game.max_players}")
    if finished_at := int(np.frombuffer(save.head, np.uint64)[FINISHED]):
        raise ValueError(f"the match in {name} finished on frame {finished_at}, so it cannot go on")


def _carried(game: Game, save: Save, carrier: Carrier, settings: Form | None) -> Origin:
    """All that can be kept without the game's help. Values that no game could have saved raise."""
    if settings is None:
        settings = carrier.form("settings", game.settings, save.settings)
    profiles = tuple(carrier.form("profile", game.profile, one)._encode() for one in save.profiles)
    head_bytes = HEADER_BYTES + save.players * game._profile_bytes
    layout = game._layout(save.players)
    if (layout is None) != (save.simulation is not None):
        carrier.changes.append("one of the save and the game has a declared state, and one a simulation")
    if layout:
        arena = Arena(layout)
        carrier.fill(arena)
        body = arena.view[head_bytes:].tobytes()
    else:
        body = save.simulation or b""
    state = save.head.ljust(head_bytes, b"\0") + body
    if layout:
        layout.validate(state)
    origin = Origin(save.players, save.seed, settings._encode(), (), save.frame, state)
    return with_profiles(game, origin, profiles)


def _upgraded(game: Game, save: Save, carrier: Carrier, origin: Origin, name: str) -> Origin:
    assert game.upgrade and origin.state
    if game.simulation:  # its `load` may not understand the old bytes, so the function is given a new one
        machine = Machine.at(game, replace(origin, state=None))
        machine.header.cast("B")[:] = save.head
    else:
        machine = Machine.at(game, origin, set_up=False)
    machine.context.frame = save.frame
    past = Past(save, carrier)
    try:
        game.upgrade(past.save, machine.world, machine.context)
    except Exception as error:
        error.add_note(f"in the upgrade function of {game.name}, on {name} of version {save.version!r}")
        raise
    unread = [
        change
        for where, change in carrier.stranded.items()
        if where not in past.read and not where.startswith("profile.")
    ]
    if unread:
        advice = "read each in the upgrade function, or for settings give settings="
        raise ReplayError(f"{name} has values that would be lost: {_listed(unread)}; {advice}")
    if machine.layout:
        machine.world._arena.settle()
    return replace(origin, state=machine.save())


def restore(game: Game, save: Save, name: str, settings: Form | None = None) -> Origin:
    """`name` is the file's, for messages. `settings` take the place of the saved ones. No frame is run."""
    _require_same_game(game, save, name)
    carrier = Carrier(save, game._layout(save.players))
    try:
        origin = _carried(game, save, carrier, settings)
    except (ValueError, TypeError, OverflowError) as error:
        raise ReplayError(f"{name} has an impossible state: {printable(str(error))}") from None
    if game.upgrade and (carrier.changes or save.version != game.version):
        return _upgraded(game, save, carrier, origin, name)
    if carrier.changes:
        advice = "to resume it, give the game an upgrade function"
        if not carrier.stranded:
            advice += ", which need do nothing unless it is to read a field that is gone"
        raise ReplayError(f"{name} does not fit the game: {_listed(carrier.changes)}; {advice}")
    if game.simulation:
        try:
            Machine.at(game, replace(origin, state=None)).validate(origin.state or b"")
        except ValueError as error:
            raise ReplayError(f"{name} does not fit the game: {error}") from None
    return origin
