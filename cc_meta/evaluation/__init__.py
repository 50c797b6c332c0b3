"""The K-shot protocol, its folds and its statistics."""
