"""The ZeroMQ transport.

A guest has one DEALER for control and states, and several more that take its input messages in turn,
so that a lost packet holds up one lane only. The host has one ROUTER. CURVE is always on.
"""
