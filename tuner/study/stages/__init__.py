"""The four stages of a study: search, select, certify, and trace the Pareto front."""
