"""The character mover in three dimensions."""
