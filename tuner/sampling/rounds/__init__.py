"""This package runs rules whose samples arrive in rounds, such as days, for all arms left."""
