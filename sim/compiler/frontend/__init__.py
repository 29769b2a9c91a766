"""Walking a function's syntax tree: its names, calls, expressions and statements."""
