"""From an image to the colour of its light."""
