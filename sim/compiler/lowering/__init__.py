"""The code for each operation on typed values. Nothing here reads a syntax tree."""
