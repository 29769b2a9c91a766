"""The levels of the examples."""
