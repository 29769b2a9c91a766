"""`make netlab`: real matches between network namespaces of their own. No packet leaves them.

It needs root, and Debian's iproute2, nftables, vde-switch and vde-wirefilter.
"""
