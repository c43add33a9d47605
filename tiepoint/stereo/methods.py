"""The table of stereo methods."""

from collections.abc import Callable
from dataclasses import dataclass

from tiepoint.core.rectification import Rectifier
from tiepoint.papers.class_filter import match_descriptors
from tiepoint.stereo.results import StereoMatches, View
from tiepoint.stereo.row_matcher import match_rows
from tiepoint.stereo.settings import StereoSettings


@dataclass(frozen=True)
class Method:
    match: Callable[[View, View, Rectifier | None, StereoSettings], StereoMatches]
    takes_keypoints: bool = True


METHODS = {
    "default": Method(match_rows, takes_keypoints=False),
    "paper": Method(lambda left, right, *_: match_descriptors(left, right, filters=True)),
    "plain": Method(lambda left, right, *_: match_descriptors(left, right, filters=False)),
}
