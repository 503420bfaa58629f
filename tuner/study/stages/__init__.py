"""The stages of a study: search, select, certify, and trace the front."""
