"""The errors that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager

FULL_INSTALL_ONLY = (
    "huggingface_hub",
    "jinja2",
    "onnx",
    "pillow_heif",
    "skimage",
    "sklearn",
    "timm",
    "torch",
    "torchvision",
    "transformers",
)
"""The modules that requirements-small.txt leaves out."""


class TiepointError(Exception):
    """Input or settings that cannot be used. The message is one line naming the file and the cause.

    It names an option by its keyword in backticks, as in `camera_height` or `method='fast'`. The command
    line shows those as its flags.
    """


class TransientError(TiepointError):
    """A fault that may pass, such as a cut connection: the same work is worth another try."""


class VoidError(TiepointError):
    """A fault that shows late but was there from the first frame, so that no result so far is to be kept."""


@contextmanager
def full_install_for(work: str) -> Iterator[None]:
    """Around what imports a module that the small install lacks. It also decorates a function."""
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name not in FULL_INSTALL_ONLY:
            raise
        raise TiepointError(
            f"{work} needs {error.name}, which is not installed; pip install . in a checkout adds it"
        ) from None


def first_line(error: BaseException) -> str:
    """Another library's complaint, cut to fit into a one-line message."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


def describe(error: BaseException) -> str:
    """Any error in one line. One that is no fault of the input is named by its type."""
    if isinstance(error, TiepointError):
        return str(error)
    if isinstance(error, KeyboardInterrupt | SystemExit):
        return "interrupted"
    if isinstance(error, MemoryError):
        return "out of memory; try smaller or fewer images"
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else first_line(error)
    return f"{type(error).__name__} inside tiepoint: {first_line(error)}"
