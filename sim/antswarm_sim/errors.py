"""The one exception that means "the user's input is at fault"."""


class BadInput(ValueError):
    """Its message is one line that names the cause. The command line prints it and exits with 2."""
