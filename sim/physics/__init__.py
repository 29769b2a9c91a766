"""Rigid bodies in 2D. `space.py` is the way in, and `stepping.py` lists the stages of a frame."""
