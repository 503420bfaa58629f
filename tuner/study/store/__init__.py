"""Reads and writes a study's folder: its record in study.json, and its trials in study.db."""
