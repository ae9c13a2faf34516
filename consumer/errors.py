"""The one exception that the command line prints as a line instead of a traceback."""


class UserError(Exception):
    """Something the user can put right. The message names the cause and holds no credential."""
