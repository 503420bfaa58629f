"""Shows a real experiment's `Decision`: in words, in a terminal, in a notebook and on a page."""
