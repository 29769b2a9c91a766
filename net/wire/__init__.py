"""The bytes that peers exchange. docs/protocol.md describes them."""
