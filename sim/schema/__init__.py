"""What a game may declare: the fields of its state, its input, its settings and its commands."""
