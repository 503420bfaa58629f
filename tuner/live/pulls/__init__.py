"""Runs live experiments whose results arrive one by one, each from one pull (try) of an arm."""
