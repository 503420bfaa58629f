"""Samples that each come with a context, on which the best arm depends."""
