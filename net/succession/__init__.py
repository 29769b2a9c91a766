"""Outliving the host: terms, the vote, the standby links among guests, and hints."""
