"""A study's folder, its record and its trials."""
