"""`python -m cc_meta` is `cc-meta`."""

from cc_meta.cli import run

if __name__ == "__main__":
    run()
