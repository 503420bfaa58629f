"""The parallel runner, and the tallies and bounds of what it measures."""
