"""A game for the type checkers. They must accept every line but those that end in `# wrong`."""

import enum
from dataclasses import dataclass
from typing import NamedTuple, assert_type

import retick as rt
from retick import Fixed, Quat, Vec2, Vec3


class Status(enum.IntFlag):
    BURNING = 1


class Card(NamedTuple):
    rank: int


@dataclass(frozen=True)
class Stats:
    attack: int
    reach: Fixed


class Player(rt.Record):
    stats: Stats
    box: rt.Box[Vec2]
    status: Status
    hand: rt.List[Card] = rt.many(7)
    trail: rt.Vec2Array = rt.array(32)
    heat: rt.FixedArray = rt.array(4)
    eye: Vec3
    aim: Quat


class Shot(rt.Record):
    owner: int
    pos: Vec2
    next: "rt.Handle[Shot]"


class World(rt.State):
    players: rt.Table[Player] = rt.per_seat()
    shots: rt.Pool[Shot] = rt.pool(8)
    kept: rt.IntArray = rt.array(2)


class Pad(rt.Input):
    status: Status = rt.held()


class Rules(rt.Settings):
    rounds: int = 3


class Pick(rt.Profile):
    name: str = rt.text(8)


def step(world: World, pads: rt.Inputs[Pad], ctx: rt.Context[Rules, Pick]) -> None:
    player = world.players[0]
    player.hand = [Card(1), Card(2)]
    assert_type(player.hand, rt.List[Card])
    player.hand = (card for card in world.players[1].hand if card.rank)
    player.hand += [Card(3)]
    player.hand *= 2
    player.hand.sort(key=lambda card: card.rank)
    ctx.rng.shuffle(player.hand)
    assert_type(ctx.rng.choice(player.hand), Card)
    assert_type(player.hand.pop(), Card)
    assert_type(player.hand[1:] + player.hand.copy(), list[Card])
    assert_type(player.hand + [Card(1)], list[Card])  # noqa: RUF005
    assert_type(player.trail[0], Vec2)
    assert_type(player.heat[0], Fixed)
    player.status |= pads[0].status
    player.box = rt.Box(Vec2(1, 1), Vec2(2, 2))
    assert_type(world.players.col(Player.stats.attack), rt.IntArray)
    assert_type(world.players.col(Player.box.pos), rt.Vec2Array)
    assert_type(world.players.col(Player.heat), rt.FixedArray)

    eyes = assert_type(world.players.col(Player.eye), rt.Vec3Array)
    assert_type(player.aim * player.aim * (player.eye * 2).cross(eyes[0]), Vec3)
    assert_type(player.aim * (eyes - player.eye).normalized()[1:], rt.Vec3Array)
    assert_type(player.eye.dot(eyes) + eyes.length(), rt.FixedArray)
    assert_type(rt.lerp(player.eye, eyes.sum(), player.aim.w).reflect(player.eye), Vec3)

    shot = assert_type(world.shots.spawn(owner=1), Shot)
    world.players[1] = Player(hand=[Card(1)])
    assert_type(world.shots.get(world.shots.handles[0]), Shot | None)
    assert_type(world.shots.get(world.kept[0]), Shot | None)
    shot.next = world.shots.spawn_many(2)[0]
    for handle in world.shots.handles:
        shot.next = handle
    world.shots.kill(world.shots.handles[:1])
    world.shots.kill(world.kept[0])

    player.hand = [1, 2]  # wrong
    player.hand.append(1)  # wrong
    player.stats = Card(1)  # wrong
    player.stats.attack = 2  # wrong
    player.status = "burning"  # wrong
    world.shots.get(player.handle)  # wrong
    world.shots.get(world.players.handles[0])  # wrong
    world.shots.kill(player.handle)  # wrong
    player.eye += shot.pos  # wrong
    player.trail += player.eye  # wrong
    print(player.aim * shot.pos)  # wrong
    print(shot.ownr)  # wrong


def draw(peer: rt.Peer[World, Pad]) -> None:
    assert_type(peer.view, World)


def main() -> None:
    game = rt.Game("typed", state=World, input=Pad, step=step, settings=Rules, profile=Pick)
    short: rt.Game[World, Pad] = game
    draw(rt.local(short, players=1))
    draw(rt.local(rt.Game("bare", state=World, input=Pad, step=step), players=1))
    with rt.host(game, players=2) as peer:
        draw(peer)
        assert_type(peer.settings, Rules)
        assert_type(peer.profiles[0], Pick)
        print(peer.settings.runds)  # wrong
    assert_type(rt.join(game, "").settings, Rules)
    assert_type(rt.replay(game, "").settings, Rules)
