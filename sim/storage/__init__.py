"""Where declared state lives: one block of bytes, seen through records, tables, pools and lists."""
