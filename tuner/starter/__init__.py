"""Writes a first space file, from pilot data or from nothing."""
