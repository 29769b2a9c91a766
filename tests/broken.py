"""A gallery of games that are not deterministic, each in its own way, and one that was mended."""

import functools
import math
import os
import random
import time

import numpy as np

import retick as rt


class Pad(rt.Input):
    dx: int = rt.held(-1, 1)
    jump: bool = rt.tap()


class Unit(rt.Record):
    hp: int


class World(rt.State):
    units: rt.Table[Unit] = rt.table(8)
    value: int
    height: int
    grounded: bool


def game(step):
    return rt.Game(step.__name__, state=World, input=Pad, step=step)


CALLS, MARKS, NAMES = 0, {"marker": 1}, {"ash", "birch", "cedar", "elm", "fir", "oak", "pine", "yew"}
LUCK = random.randrange(1 << 40)


class Body:
    grounded = True


class Token:
    def __init__(self, number):
        self.number = number


TOKENS = {Token(number) for number in range(40)}


@game
def counter(world, pads, ctx):
    global CALLS
    CALLS += pads[1].jump
    world.value = CALLS * pads[1].jump


@game
def dice(world, pads, ctx):
    if pads[0].jump and pads[0].dx == 1:
        world.units[7].hp = random.randrange(1 << 40)


@game
def clock(world, pads, ctx):
    world.value = time.perf_counter_ns()


@game
def address(world, pads, ctx):
    world.value = id(World)


@game
def pid(world, pads, ctx):
    world.value = os.getpid()


@game
def luck(world, pads, ctx):
    world.value = LUCK


@game
def names(world, pads, ctx):
    for name in NAMES:
        world.units[len(name)].hp += ctx.rng.below(100)


@game
def tokens(world, pads, ctx):
    for token in TOKENS:
        world.value = (world.value * 41 + token.number) % 1_000_003


def make_closure():
    last = 0

    def closure(world, pads, ctx):
        nonlocal last
        world.value += last if ctx.frame else 0
        last = pads[0].dx

    return closure


closure = game(make_closure())


@functools.cache
def first_seen(key):
    return []


@game
def cache(world, pads, ctx):
    seen = first_seen(0)
    if not seen:
        seen.append(ctx.frame)
    world.value = seen[0]


PRICES = {}


@game
def stale(world, pads, ctx):
    if ctx.frame == 50:
        world.height = 7
    if ctx.frame in (10, 200):
        world.value = PRICES.setdefault("gold", world.height)


@game
def waves(world, pads, ctx):
    world.value = int(math.exp(math.sin(ctx.frame)) * 2**52)


@game
def marker(world, pads, ctx):
    world.value += "marker" in MARKS
    if ctx.frame == 30:
        MARKS.pop("marker", None)


def leap(world, pads, ctx, body):
    if ctx.frame == 0:
        body.grounded = True
    world.height = 9 if pads[0].jump and body.grounded else max(world.height - 1, 0)
    body.grounded = world.height == 0


@game
def ground(world, pads, ctx):
    leap(world, pads, ctx, Body)


@game
def mended(world, pads, ctx):
    leap(world, pads, ctx, world)


@game
def ties(world, pads, ctx):
    distances = ctx.rng.below(3, size=500).raw
    world.value += int(np.argsort(distances)[:20] @ np.arange(20))


@game
def crash(world, pads, ctx):
    world.value = 1 // (2 - pads[0].dx - pads[1].dx)


class Forgetful:
    def __init__(self, ctx):
        self.x = self.speed = 0

    def step(self, pads):
        self.speed += pads[0].dx
        self.x += self.speed

    def save(self):
        return self.x.to_bytes(8, "little", signed=True)

    def load(self, data):
        self.x = int.from_bytes(data, "little", signed=True)


forgetful = rt.Game("forgetful", input=Pad, simulation=Forgetful)
