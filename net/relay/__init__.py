"""The relay: it introduces the peers of a room to each other, and forwards what they cannot send directly.

It is trusted with nothing. What it forwards is encrypted from end to end, and it keeps nothing on disk.
"""
