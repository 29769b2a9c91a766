"""One remote peer: the greeting, control messages, pings, rates and silence."""
