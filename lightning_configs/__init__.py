"""The shipped configurations: one base and short overlays."""
