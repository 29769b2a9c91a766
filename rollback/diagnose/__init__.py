"""Where two states differ, and what that says about a desync."""
