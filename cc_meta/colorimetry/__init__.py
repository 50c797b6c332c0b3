"""Pure tensor functions on colours. Each takes any leading axes and follows its input's device."""
