"""Match a set of stereo pairs, with each method at each number of keypoints."""

from collections.abc import Iterator
from itertools import product

from tiepoint.commands.match_run import match_pairs

from stages.workspace import data, frames_table, param, run
from tiepoint.core.errors import TiepointError
from tiepoint.io.detections import to_detections
from tiepoint.io.features import FeatureReader
from tiepoint.io.outputs import atomic_directory
from tiepoint.io.tables import FrameReader, read_about
from tiepoint.sources.frames_table import read_footage
from tiepoint.stereo.results import View
from tiepoint.stereo.settings import StereoSettings


def stereo(name: str) -> None:
    footage, features = read_footage(frames_table("stereo", name)), param("stereo", "features")
    detections_table = data("stereo", name, "detections.parquet")
    if not footage.is_stereo:
        raise TiepointError(
            f"{footage.path}: stereo pairs need folders left and right, or image_2 and image_3"
        )

    def pairs(count: int) -> Iterator[tuple[int, View, View]]:
        keypoints = FeatureReader(data("stereo", name, f"features/{count}.parquet"))
        detections = FrameReader(detections_table, "detections")
        for frame in footage.frames():
            left, right = (
                View(
                    image,
                    to_detections(detections.take(frame.index, view)),
                    keypoints.take(frame.index, view),
                )
                for view, image in enumerate(frame.views)
            )
            yield frame.index, left, right

    detector = read_about(detections_table, "detections")["detector"]
    for method, count in product(param("stereo", "methods"), features["count"]):
        chosen = StereoSettings(
            detector=param("stereo", "detector"),
            features=features | {"count": count},
            nearest_share=param("stereo", "nearest_share"),
        )
        with atomic_directory(data("stereo", name, "runs", method, str(count))) as folder:
            match_pairs(footage, pairs(count), folder, method=method, settings=chosen, detector=detector)


if __name__ == "__main__":
    run(stereo)
