"""One module for each `cc-meta` command: its arguments and what it prints."""
