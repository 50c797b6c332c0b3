"""Automatic white balance for a camera with almost no labelled images."""
