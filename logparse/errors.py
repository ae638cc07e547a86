"""The one exception that this package raises for bad input."""


class LogError(ValueError):
    """A log, command log or dataset cannot be used. The message names the cause."""
