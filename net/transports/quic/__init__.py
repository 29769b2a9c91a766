"""The QUIC transport, for play over the internet. docs/internet.md describes it.

An `Endpoint` has a `Line` to each peer that it talks to. A line is a `Tunnel`, which is one QUIC connection,
over `Paths`, which choose where its packets go. The endpoint's parts are these:

    Contacts      which line leads to which key; a `Call` dials one, and the `Reception` lets others' in
    Switchboard   the way of each packet between a line and the `Carrier`
    Invitation    the invite, and with a relay the `Membership` of its room
    OwnCard       what other peers need to call this one
    Patience      when a guest that is not let in gives up, and why

Only `sockets.py` does I/O.
"""
