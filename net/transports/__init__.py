"""The ways to move messages, and the invites and keys that go with them."""
