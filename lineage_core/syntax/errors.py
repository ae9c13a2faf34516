"""Why a statement has no tree."""


class Malformed(Exception):
    def __init__(self, token: int, reason: str | None = None) -> None:
        self.token = token
        self.reason = reason


class TooLarge(Exception):
    """The message names the limit."""


class Withheld(Exception):
    """The log shows `?` or `***` for a literal that names a source or a target."""
