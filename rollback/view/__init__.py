"""The state to draw: between frames, with corrections that fade."""
