"""How the figures and tables look: the key `figures` of params.yaml."""

from typing import Any

from pydantic import Field

from tiepoint.core.settings import Settings

RC_PARAMS = {"font.size": 8, "axes.titlesize": "medium", "savefig.dpi": 300}


class Style(Settings):
    column_in: float = Field(default=3.5, ge=2, le=20)
    page_in: float = Field(default=7.2, ge=2, le=20)
    """The widths of one column and of two, in inches."""
    names: dict[str, str] = Field(default_factory=dict)
    """What to call each method."""
    matplotlib: dict[str, Any] = Field(default_factory=dict)
    """Any of its rcParams."""
