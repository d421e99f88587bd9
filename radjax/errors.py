"""The one exception for bad input."""


class InputError(ValueError):
    """Input that radjax cannot use. The message names the cause."""
