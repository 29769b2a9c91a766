"""What only the host does: admit, seat, make inputs final, and publish checkpoints."""
