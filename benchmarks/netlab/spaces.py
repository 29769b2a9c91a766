"""Network namespaces, and the processes in them. All are gone when their `Lab` closes."""

import json
import secrets
import subprocess
import sys
from contextlib import ExitStack
from typing import Any

RETICK = sys.executable, "-m", "retick"
GAME = "benchmarks.network:GAME"


class Lab(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self.prefix = f"retick{secrets.token_hex(3)}"


class Space:
    def __init__(self, lab: Lab, name: object) -> None:
        self.name = f"{lab.prefix}-{name}"
        self._lab = lab
        subprocess.run(["ip", "netns", "add", self.name], check=True)
        lab.callback(subprocess.run, ["ip", "netns", "delete", self.name])
        self.ip("link set lo up")

    def _inside(self, command: tuple[object, ...]) -> list[str]:
        return ["ip", "netns", "exec", self.name, *map(str, command)]

    def run(self, *command: object, text: str | None = None) -> str:
        return subprocess.run(self._inside(command), input=text, stdout=-1, text=True, check=True).stdout

    def ip(self, *lines: str) -> None:
        self.run("ip", "-batch", "-", text="\n".join(lines))

    def nft(self, rules: str) -> None:
        self.run("nft", "-f", "-", text=rules + "\n")

    def start(self, *command: object) -> subprocess.Popen[str]:
        process = subprocess.Popen(self._inside(command), text=True, stdin=-1, stdout=-1, stderr=-1)
        self._lab.enter_context(process)
        self._lab.callback(process.kill)
        return process

    def host(self, *flags: object) -> tuple[subprocess.Popen[str], str]:
        """`retick host` with a seat of its own, and its invite."""
        process = self.start(*RETICK, "host", GAME, "--seats", 1, "--json", *flags)
        return process, process.stderr.readline().split()[-1]

    def sent_bytes(self) -> int:
        return json.loads(self.run("ip", "-json", "-stats", "link", "show", "eth0"))[0]["stats64"]["tx"][
            "bytes"
        ]


def reports_of(processes: list[subprocess.Popen[str]]) -> list[dict[str, Any]]:
    """Each peer's own entry, once all have ended on the bits of one offline run."""
    reports = [json.loads(process.communicate(timeout=300)[0]) for process in processes]
    if not all(report["ok"] for report in reports) or len({r["offline_checksum"] for r in reports}) > 1:
        raise SystemExit(f"the match failed: {reports}")
    return [report["peers"][0] for report in reports]
