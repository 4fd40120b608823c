"""Why there is no answer. Each message is a whole sentence for the user, and quotes nothing that was read."""


class ReaderError(Exception):
    """The process cannot be read."""


class UnsettledError(ReaderError):
    """The process may have been caught in the middle of a change, so another try may succeed."""


class ShapeError(UnsettledError):
    """A name is missing, or a value is not of the expected type or size."""

    def __init__(self) -> None:
        super().__init__("The process's memory is not laid out as expected.")
