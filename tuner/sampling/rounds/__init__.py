"""In this setting, samples arrive in rounds, such as days, for all surviving arms together."""
