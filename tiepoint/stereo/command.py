"""`tiepoint match` as a function."""

from pathlib import Path
from typing import Any

from tiepoint.datasets.footage import Footage, Shot
from tiepoint.detectors.registry import load_detector
from tiepoint.features.registry import load_extractor
from tiepoint.media.images import write_image
from tiepoint.outputs import staged, write_metrics
from tiepoint.settings import check_name
from tiepoint.stereo.matcher import METHODS, View
from tiepoint.stereo.pictures import match_lines
from tiepoint.stereo.run import match_pairs
from tiepoint.stereo.scoring import judge_run, score_pairs
from tiepoint.stereo.settings import StereoSettings
from tiepoint.tables import read_about


def match(
    left: str | Path,
    right: str | Path,
    output: str | Path,
    *,
    method: str = "paper",
    settings: StereoSettings | None = None,
    device: str = "auto",
) -> dict[str, Any]:
    """Match keypoints between the two images of a stereo pair. Returns the content of `metrics.json`."""
    check_name(method, METHODS, "method")
    settings = settings or StereoSettings()
    footage = Footage(Path(left), (Shot(0.0, Path(left), right=Path(right)),))
    frame = footage.frame(0)
    detector = load_detector(settings.detector, device)
    extract = load_extractor(settings.features.type, settings.features.count)
    left_view, right_view = map(View, map(extract, frame.views), detector(frame.views))
    with staged(output) as run:
        match_pairs(
            [(0, left_view, right_view)], run, method=method, settings=settings, detector=detector.name
        )
        write_image(run / "preview.jpg", match_lines(run, frame))
        [pair] = judge_run(run, footage)
        scores = {"objects": pair.objects, **score_pairs([pair])}
        return write_metrics(run, scores, read_about(run / "matches.parquet", "matches"))
