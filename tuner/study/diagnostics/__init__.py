"""Measurements that put a study's winner in context, such as its rivals and its stress test."""
