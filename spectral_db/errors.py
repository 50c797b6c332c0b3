"""What this library raises for input that its user can fix."""


class SpectralError(ValueError):
    """Bad spectral data, or an unknown name. The message is one line."""


class UnknownCameraError(SpectralError):
    """No source has a camera of this name."""
