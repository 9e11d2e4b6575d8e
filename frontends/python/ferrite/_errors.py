"""The exceptions that Ferrite raises."""


class Error(RuntimeError):
    """A graph could not be compiled, or a call failed."""


class Unsupported(Error):
    """The program needs something that Ferrite cannot compile."""
