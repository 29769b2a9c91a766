"""Joints. Each kind says along which axes it locks its bodies, and `solver.py` serves them all."""
