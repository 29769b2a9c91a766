"""One match on one peer: its clock, its inputs and its replica of the state."""
