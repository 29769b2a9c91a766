"""`@compiled`: plain Python rows as machine code. docs/architecture.md has a map of this package."""
