"""Between peers: the wire format, the host and guest protocols, the clock and the transports."""
