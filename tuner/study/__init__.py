"""The study: search, selection, certification, the front, and the folder that holds them."""
