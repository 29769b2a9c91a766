"""From the flags of `match` and `simulate` to a `Plan` with its faults, and back."""

import re
import secrets
from typing import Any

from ..testing.faults import (
    Corrupt,
    Drift,
    Fault,
    Freeze,
    Join,
    Kick,
    Kill,
    Leave,
    Outage,
    Partition,
    Pause,
    Relink,
    Restart,
)
from ..testing.plan import Plan
from .options import delay_of, link_of, word

_NUMBER = r"(\d*\.?\d+)"
_AT = (r"(\d+)@(\d+)", "PEER@FRAME, as in 2@300")
_LASTING = (r"(\d+)@(\d+)\+(\d+)(?:ms)?", "PEER@FRAME+MS, as in 1@300+250")
_FAULT_FORMS: dict[Any, tuple[str, str]] = {
    Corrupt: _AT,
    Join: _AT,
    Leave: _AT,
    Kick: _AT,
    Kill: _AT,
    Partition: (
        _LASTING[0] + r"(?::(\d+(?:,\d+)*))?(?::(up|down))?",
        "PEER@FRAME+MS[:PEERS][:up|down], as in 0@300+2000:1,2",
    ),
    Relink: (
        rf"{_AT[0]}:{_NUMBER}(?:ms)?(?:,{_NUMBER}%?(?:,{_NUMBER})?)?",
        "PEER@FRAME:RTT[,LOSS[,KBIT]], as in 1@300:250,5",
    ),
    Freeze: _LASTING,
    Pause: _LASTING,
    Restart: _LASTING,
    Outage: (_LASTING[0] + "(?::(up|down))?", _LASTING[1]),
    Drift: (r"(\d+):([-+]?\d*\.?\d+)%?", "PEER:PERCENT, as in 1:-3"),
}


def _part(text: str) -> Any:
    if text.isalpha():
        return text
    return int(text) if text.lstrip("+-").isdigit() else float(text)


def _fault(kind: Any, parts: tuple[Any, ...]) -> Any:
    if kind is not Partition:
        return kind(*map(_part, filter(None, parts)))
    peer, frame, ms, others, direction = parts
    cut_from = tuple(map(int, others.split(","))) if others else ()
    return Partition(int(peer), int(frame), int(ms), cut_from, direction or "both")


def _faults(flags: dict[str, Any]) -> tuple[Fault, ...]:
    faults = []
    for kind, (pattern, form) in _FAULT_FORMS.items():
        for text in flags.get(flag := kind.__name__.lower()) or ():
            found = re.fullmatch(pattern, "".join(text.lower().replace("−", "-").split())[:100])
            if not found:
                raise ValueError(f"--{flag} takes {form}, not {text!r}")
            faults.append(_fault(kind, found.groups()))
    return tuple(faults)


def plan_of(flags: dict[str, Any], max_players: int) -> Plan:
    """The plan that the flags of `match` or `simulate` describe."""
    return Plan(
        peers=min(4, max_players) if flags["peers"] is None else flags["peers"],
        spectators=flags.get("spectators", 0),
        frames=flags["frames"],
        seed=secrets.randbits(32) if flags["seed"] is None else flags["seed"],
        link=link_of(flags),
        delay=delay_of(flags["delay"]),
        max_prediction=flags["max_prediction"],
        late=word(flags["late"]),
        timeout_s=flags["timeout"],
        faults=_faults(flags),
        thin=tuple(flags.get("thin") or ()),
        focus=tuple(flags.get("focus") or ()),
        matches=flags.get("matches", 1),
        busy_lobby=flags.get("busy_lobby", False),
        migrate=flags["migrate"],
    )


def flags_of(plan: Plan) -> list[str]:
    """The flags that describe a plan."""
    link = plan.link
    values: dict[str, object] = {
        "seed": plan.seed,
        "peers": plan.peers,
        "spectators": plan.spectators,
        "frames": plan.frames,
        "timeout": plan.timeout_s,
        "link": link.kind,
        "rtt": link.rtt_ms,
        "jitter": link.jitter_ms,
        "loss": link.loss_percent,
        "delay": plan.delay,
        "late": plan.late,
        "max-prediction": plan.max_prediction,
    }
    flags = [f"--{name}={value}" for name, value in values.items() if value is not None]
    flags += [f"--thin={peer}" for peer in plan.thin]
    flags += [f"--focus={peer}" for peer in plan.focus]
    if plan.matches > 1:
        flags.append(f"--matches={plan.matches}")
    if plan.busy_lobby:
        flags.append("--busy-lobby")
    if plan.migrate:
        flags.append("--migrate")
    return flags + [f"--{type(fault).__name__.lower()}={fault}" for fault in plan.faults]
