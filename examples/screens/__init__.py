"""How the examples look, sound and are controlled. Nothing here may change a game's state."""
