"""What this library raises for input that its user can fix."""


class SpectralError(ValueError):
    """Bad spectral data, or an unknown name. The message is one line.

    Attributes:
        camera: The camera that a bad file says it describes, if it says.
    """

    camera = ""


class UnknownCameraError(SpectralError):
    """No source has a camera of this name."""
