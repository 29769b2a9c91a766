"""Fixed-point numbers, vectors and arrays of them, the maths functions and the generator."""
