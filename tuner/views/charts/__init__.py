"""Charts. One definition serves notebooks, the report, and picture files."""
