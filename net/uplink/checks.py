"""What a guest does about the host's checkpoints: compare, explain a difference, and repair or give up."""

from __future__ import annotations

from ...rollback.diagnose.desyncs import Evidence, diagnose
from .. import limits
from ..connection.connection import Connection
from ..events import Desynced
from ..local import Desync, Local
from ..match.verifier import Verifier
from ..wire.messages import Explanation, Mismatch

_HOPELESS = "this peer's rules differ from the host's, or the step is not deterministic"


def check(local: Local, verifier: Verifier, host: Connection) -> str | None:
    """Go through the checkpoints that are confirmed here. Gives the reason to stop, if there is one."""
    for found in verifier.compare(local.now, local.confirmed):
        if isinstance(found, Mismatch):
            host.tell(found)
        elif isinstance(found, Evidence):
            message = _explain(local, found, host)
            if not local.options.repair:
                return message
        else:
            local.events.append(found)
    if verifier.hopeless:
        return f"over {limits.MAX_REPAIRS_PER_MINUTE} repairs in a minute: {_HOPELESS}"
    return None


def _explain(local: Local, evidence: Evidence, host: Connection) -> str:
    """Tell the game and the host about a desync."""
    found = diagnose(evidence)
    event = Desynced(evidence.peer, found.frame, found.message, found.rerun_agrees, found.differences)
    local.events.append(event)
    local.desyncs.append(Desync(evidence, found, event))
    host.tell(Explanation(found.frame, found.rerun_agrees, found.describe("there")))
    return found.message
