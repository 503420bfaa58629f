"""Shows where a real experiment stands: in words, in a terminal, in a notebook and on a page."""
