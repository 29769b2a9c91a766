"""Writing a replay while a match runs, and finding any state in one."""
