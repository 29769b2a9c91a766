"""What a guest does about the host's checkpoints: compare, explain a difference, and repair or give up."""

from __future__ import annotations

from collections.abc import Iterator

from ...rollback.diagnose.desyncs import REPORT_PIECES, Diagnosis, Evidence, diagnose, diagnose_in_pieces
from .. import limits
from ..connection.connection import Connection
from ..events import Desynced, Repaired
from ..local import Desync, Local
from ..match.verifier import Verifier
from ..session.stages import FINISHING
from ..wire.messages import Explanation, Mismatch

_HOPELESS = "this peer's rules differ from the host's, or the step is not deterministic"


def check(local: Local, verifier: Verifier, host: Connection) -> str | None:
    """Go through the checkpoints that are confirmed here. Gives the reason to stop, if there is one."""
    finishing = local.session.stage is FINISHING
    if finishing:
        verifier.finish_explaining()
    elif verifier.rest():
        return None
    for found in verifier.compare(local.now, local.confirmed):
        if isinstance(found, Mismatch):
            host.tell(found)
        elif isinstance(found, Evidence):
            if local.options.repair and not finishing and len(found.hosts) >= limits.LARGE_STATE_BYTES:
                verifier.explaining = _explain_in_pieces(local, found, host)
                continue
            desync = _noted(local, found, diagnose(found))
            _tell(local, desync, host)
            if not local.options.repair:
                return desync.event.message
        elif not verifier.explaining:
            local.events.append(found)
    if verifier.hopeless:
        return f"over {limits.MAX_REPAIRS_PER_MINUTE} repairs in a minute: {_HOPELESS}"
    return None


def _explain_in_pieces(local: Local, evidence: Evidence, host: Connection) -> Iterator[None]:
    """The repair comes first, as each frame that it waits is one more to resimulate. Its event follows."""
    desync = _noted(local, evidence, (yield from diagnose_in_pieces(evidence)))
    for _ in range(REPORT_PIECES):  # meanwhile the peer's owner writes the report, which the event names
        yield
    _tell(local, desync, host)
    local.events.append(Repaired(evidence.peer, evidence.ours[-1][0]))


def _noted(local: Local, evidence: Evidence, found: Diagnosis) -> Desync:
    event = Desynced(evidence.peer, found.frame, found.message, found.rerun_agrees, found.differences)
    desync = Desync(evidence, found, event)
    local.desyncs.append(desync)
    return desync


def _tell(local: Local, desync: Desync, host: Connection) -> None:
    """Tell the game and the host about a desync."""
    found = desync.diagnosis
    local.events.append(desync.event)
    host.tell(Explanation(found.frame, found.rerun_agrees, found.describe("there")))
