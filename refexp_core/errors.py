"""The error for mistakes that a user can mend."""


class InputError(Exception):
    """Bad input or settings. The message is one line that names the cause and where it lies."""
