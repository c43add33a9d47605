"""The errors that users are meant to see."""


class TiepointError(Exception):
    """Input or settings that cannot be used. The message is one line naming the file and the cause.

    It names an option by its keyword in backticks, as in `camera_height` or `method='fast'`. The command
    line shows those as its flags.
    """


class TransientError(TiepointError):
    """A fault that may pass, such as a cut connection: the same work is worth another try."""


def first_line(error: BaseException) -> str:
    """Another library's complaint, cut to fit into a one-line message."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
