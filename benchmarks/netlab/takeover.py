"""The host of a match behind NATs is killed, and a newcomer then joins with the same room code."""

import subprocess
import time

from .homes import RELAY, Town
from .spaces import GAME, RETICK, Lab, reports_of

_FRAMES = 900
_PLAY_S = 3
CASES = (  # the homes of the host, of three guests, and of the newcomer
    ("cone", "cone", "cone", "cone", "cone"),
    ("cone", "symmetric", "symmetric", "UDP-blocked", "symmetric"),
)


def _await(process: subprocess.Popen[str], words: str) -> str:
    for line in process.stderr:
        if words in line:
            return line
    raise SystemExit(f"a peer ended without saying {words!r}")


def _case(kinds: tuple[str, ...]) -> None:
    with Lab() as lab:
        town = Town(lab)
        first, *homes, last = map(town.player, kinds)
        host, invite = first.host("--relay", RELAY, "--frames", _FRAMES, "--players", 4, "--migrate")
        _await(host, "opened the room")
        guests = [home.start(*RETICK, "join", GAME, invite, "--json") for home in homes]
        _await(host, "the match begins")
        time.sleep(_PLAY_S)
        host.kill()
        killed_at = time.perf_counter()
        news = {_await(guest, "is the host now").split(maxsplit=1)[1].strip() for guest in guests}
        took_s = time.perf_counter() - killed_at
        newcomer = last.start(*RETICK, "join", GAME, invite, "--json")
        peers = reports_of([*guests, newcomer])
    whole = all(peer["confirmed_frame"] == _FRAMES for peer in peers) and peers[-1]["seats"] == [0]
    kept = not any(peer["first_frame"] for peer in peers[:-1])
    if len(news) > 1 or "fork" in min(news) or not whole or not kept:
        raise SystemExit(f"the takeover failed: {news}, {peers}")
    paths = ", ".join(sorted({peer["path"] for peer in peers if peer["path"]}))
    print(f"| {', '.join(kinds)} | {took_s:.2f} s | {paths} |", flush=True)


def kill_the_host() -> None:
    print("| Host, three guests, newcomer | All follow the next host after | Paths |\n|---|---|---|")
    for kinds in CASES:
        _case(kinds)
