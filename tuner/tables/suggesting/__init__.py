"""The only code that guesses. It gives one `Reading`, or raises the `Question` to ask."""
