"""Writing LLVM text, turning it into machine code, and the memory that the code shares with Python."""
