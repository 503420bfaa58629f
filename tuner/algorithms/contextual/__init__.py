"""Rules that spend a budget on learning the best arm for each context."""
