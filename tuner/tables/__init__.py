"""The way in, for pilots, logs and scores alike.

file or frame ──read──▶ Table ──suggest──▶ Reading ──apply──▶ Observations
"""
