"""Works out what a table's columns mean. No other code that reads tables may guess.

`samples.suggest` is for independent samples, and `scores.suggest_scores` for scores on shared test
items. Each returns one `Reading`, which says what each column means, or raises a `Question` if the
table can be read in several ways.
"""
