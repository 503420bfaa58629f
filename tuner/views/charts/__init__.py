"""Altair charts. The same definition serves notebooks, the HTML report and picture files."""
