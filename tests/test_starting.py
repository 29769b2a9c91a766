"""What a peer has before its match, and where a host gets its number of seats."""

from importlib.metadata import version

import pytest
from clikit import retick
from games import SHOOTER, shooter
from netkit import Table

import retick as rt
from retick import Vec2
from retick.testing import Network


def two_corners(world, ctx):
    for seat, ship in enumerate(world.ships):
        ship.pos = Vec2((10, 90)[seat], 0)


def test_a_guest_can_draw_while_it_connects_though_setup_knows_only_two_seats():
    table = Table(shooter(setup=two_corners), frames=20)
    guest = table.peers[1]
    assert guest.phase == "connecting" and guest.view.ships[1].pos.x == 90 and len(guest.profiles) == 2
    table.run()
    table.assert_lawful(20)


def test_a_fault_in_setup_names_the_number_of_seats():
    with pytest.raises(IndexError) as caught:
        rt.local(shooter(setup=two_corners), players=3)
    assert caught.value.__notes__ == ["in the setup of shooter for 3 seats, of the game's max_players=8"]


@pytest.mark.parametrize("suffix", ["save", "replay"])
@pytest.mark.parametrize(
    "start",
    [
        rt.local,
        lambda game, **options: rt.host(game, "127.0.0.1:0", **options),
        lambda game, **options: Network().host(game, **options),
    ],
    ids=["local", "host", "network"],
)
def test_a_match_to_resume_knows_its_number_of_seats(start, suffix, tmp_path):
    table = Table(guests=2, frames=30, record=tmp_path / "match.replay")
    table.run()
    table.host.save(tmp_path / "match.save")
    table.host.close()
    with start(SHOOTER, resume=tmp_path / f"match.{suffix}") as peer:
        assert len(peer.state.ships) == 3 and peer.frame == 30
    with pytest.raises(TypeError, match="give players="):
        start(SHOOTER)


def test_the_command_knows_its_version():
    assert retick("--version")[1] == f"retick {version('retick')}\n"


def test_wrong_settings_are_named_also_when_the_players_come_from_a_save(tmp_path):
    with rt.local(SHOOTER, players=2) as peer:
        peer.save(tmp_path / "save")
    with pytest.raises(TypeError, match="settings"):
        rt.local(SHOOTER, resume=tmp_path / "save", settings=5)
