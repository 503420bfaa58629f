"""In this setting, samples arrive one at a time, each from the arm that the rule chooses."""
