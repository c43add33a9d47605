"""An option is declared once, as a keyword of a command's function. The command line is derived from it."""

from dataclasses import KW_ONLY, dataclass


@dataclass(frozen=True)
class Flag:
    """In a keyword's `Annotated` type, it puts that keyword on the command line.

    Attributes:
        metavar: How the help shows its value.
        name: Where the flag is not the keyword with dashes.
        is_positional: For a keyword that the command line takes as an argument.
        repeats: Whether it may be given several times, as a list of texts.
    """

    help: str
    metavar: str | None = None
    _: KW_ONLY
    name: str | None = None
    is_positional: bool = False
    repeats: bool = False
