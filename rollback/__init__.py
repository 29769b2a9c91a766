"""Time: history, prediction, resimulation and effects."""
