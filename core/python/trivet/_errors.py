"""The exceptions that the host's errors become."""


class Error(Exception):
    """Any error of Trivet's."""

    __module__ = "trivet"


class BadInput(Error, ValueError):
    """The call, the pipeline or the data is wrong, and the message says how to mend it."""

    __module__ = "trivet"


class Failure(Error, RuntimeError):
    """The input was sound, and the work failed: no convergence, no memory, or a fault of the device."""

    __module__ = "trivet"
