"""Failures that a user can mend. The binaries print them without a traceback."""


class EmotionError(Exception):
    """Bad input, a missing file or a refused request, with the cause in its message."""


class PictureError(EmotionError):
    """One picture cannot be read. Work on the others goes on."""

    def __init__(self, message: str, reason: str = "damaged") -> None:
        super().__init__(message)
        self.reason = reason
