#!/bin/sh
# Installs retick without extras, from its wheel and from a git URL, and plays a match beside a game's own
# net.py and sim.py.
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
