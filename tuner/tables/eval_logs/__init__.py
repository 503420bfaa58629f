"""The logs of evaluation tools: a file for each tool, and `files` to find and join them."""
