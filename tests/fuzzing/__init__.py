"""The targets of `make fuzz`, each with what makes its first inputs. A target raises if it finds a fault."""

from . import decoders, files, peers

QUICK = {
    "decoders": (decoders.target, decoders.corpus),
    "replay": (files.replay, files.replay_corpus),
    "save": (files.save, files.save_corpus),
    "trace": (files.trace, files.trace_corpus),
    "identity": (files.identity, files.identity_corpus),
}
SLOW = {
    "rerun": (files.rerun, files.replay_corpus),
    "wire": (peers.wire, peers.wire_corpus),
    "migration": (peers.migration, peers.migration_corpus),
    "relay": (peers.relay, peers.relay_corpus),
    "quic": (peers.quic, peers.quic_corpus),
}
