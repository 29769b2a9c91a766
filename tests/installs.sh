#!/bin/sh
# Installs retick without extras, from its wheel and from a git URL, and plays a match beside a game's own
# net.py and sim.py. Then freezes a game with PyInstaller, which must still run compiled.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
"${PYTHON:-python3}" -m venv venv
echo 'raise SystemExit("retick imported a module of the game")' | tee net.py > sim.py
venv/bin/pip wheel --quiet --no-deps "$root"
for source in "$scratch"/retick-*.whl "git+file://$root"; do
    venv/bin/pip install --quiet "$source"
    venv/bin/python -m retick match --peers 2 --frames 60
    venv/bin/retick play duel 2>&1 | grep -F 'retick[play]'
    venv/bin/pip uninstall --quiet --yes retick
done

mkdir frozen
cd frozen
cat > rules.py <<'PYTHON'
from retick.examples import swarm


def step(world, pads, ctx):
    swarm.step_rows(world, pads, ctx)
PYTHON
cat > game.py <<'PYTHON'
import rules

import retick as rt
from retick.examples import swarm


@rt.compiled
def step(world, pads, ctx):
    rules.step(world, pads, ctx)


game = swarm.game(200, "rows")
game.step = step
rt.prepare(game, required=True)
rt.host(game, "udp://127.0.0.1:0", players=2).close()
with rt.host(game, "127.0.0.1:0", players=1, seed=1, frames=30) as peer:
    while peer.running:
        peer.update(swarm.Pad())
        peer.wait()
print(peer.frame, rt.checksum(peer.state))
PYTHON
../venv/bin/pip install --quiet "$(echo "$scratch"/retick-*.whl)[internet,jit]" pyinstaller
../venv/bin/pyinstaller --log-level WARN game.py
expected=$(RETICK_JIT=0 ../venv/bin/python game.py)
rm game.py rules.py
test "$(RETICK_CACHE=cache dist/game/game)" = "$expected"
test -n "$(ls cache)"
echo "the frozen game ran compiled: $expected"
