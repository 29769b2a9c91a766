"""The QUIC transport, for play over the internet. docs/internet.md describes it.

An `Endpoint` has a `Line` to each peer that it talks to. A line is a `Tunnel`, which is one QUIC connection,
over `Paths`, which choose where its packets go. Only `sockets.py` does I/O.
"""
