"""The engine for candidates that are scored on the same test items, as in `pick` and `check`."""
