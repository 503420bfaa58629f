"""This package runs rules whose pulls come with a context: features that affect the best arm."""
