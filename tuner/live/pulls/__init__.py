"""The engine for results that arrive one by one. Each result is of one pull, or try, of an arm."""
