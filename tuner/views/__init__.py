"""What users see: tables and plots in the terminal, charts, and the report."""
