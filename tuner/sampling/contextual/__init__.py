"""In this setting, each pull comes with a context: features on which the best arm depends."""
