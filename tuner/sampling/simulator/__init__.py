"""This package simulates runs by calling a user's own function, which reports what it measured."""
