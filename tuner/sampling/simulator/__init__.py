"""In this setting, a user's own function plays each run, and reports what it measured."""
