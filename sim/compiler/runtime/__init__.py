"""Python that only ever runs compiled: lists, dicts, heaps, whole arrays and the built-in functions."""
