"""The record that all peers share: members, settings, who is host, and the stage of the match."""
