"""The one exception that reaches users as a line, not a traceback."""


class InputError(ValueError):
    """Something the user can fix. The message is one line: the file, the cause, what to do."""
