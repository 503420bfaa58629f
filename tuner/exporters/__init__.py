"""Configurations and trials as files for other tools."""
