"""The one exception that means "the input is wrong", as opposed to "featscape is wrong"."""


class FeatscapeError(ValueError):
    """Bad data, settings or files. The command line shows its message with no traceback."""
