"""Each measure beside its baseline, in the same run. docs/performance.md has the results and the method."""
