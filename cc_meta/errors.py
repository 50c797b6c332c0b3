"""The one exception that reaches users as a line, not a traceback, and a common cause of it."""


class InputError(ValueError):
    """Something the user can fix. The message is one line: the file, the cause, what to do."""


def require_at_least(least: float, **settings: float | None) -> None:
    """Refuse any setting that is given and is not `least` or more."""
    for name, value in settings.items():
        if value is not None and not value >= least:
            raise InputError(f"{name} is {value}. Set it to {least} or more.")
