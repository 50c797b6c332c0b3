"""The public datasets as they lie on disk."""
