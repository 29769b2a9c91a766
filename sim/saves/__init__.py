"""Saves: a state by the names of its fields, so that it outlives the declaration that it had."""
