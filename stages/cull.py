"""Cull a sequence's keypoints and track its camera, with each method."""

from collections.abc import Iterator

from stages.workspace import data, frames_table, param, run, settings
from tiepoint.commands.cull_run import cull_frames
from tiepoint.core.detections import Detections
from tiepoint.core.keypoints import Keypoints
from tiepoint.io.detections import to_detections
from tiepoint.io.features import FeatureReader
from tiepoint.io.outputs import atomic_directory
from tiepoint.io.tables import FrameReader, read_about
from tiepoint.masking.settings import CullSettings
from tiepoint.sources.footage import Frame, one_size
from tiepoint.sources.frames_table import read_footage


def cull(name: str) -> None:
    chosen, footage = settings(CullSettings, "cull"), read_footage(frames_table("cull", name))
    detections_table = data("cull", name, "detections.parquet")

    def inputs() -> Iterator[tuple[Frame, Keypoints, Detections]]:
        features = FeatureReader(data("cull", name, f"features/{chosen.features.count}.parquet"))
        detections = FrameReader(detections_table, "detections")
        for frame in one_size(footage):
            yield frame, features.take(frame.index), to_detections(detections.take(frame.index))

    detector = read_about(detections_table, "detections")["detector"]
    for method in param("cull", "methods"):
        with atomic_directory(data("cull", name, "runs", method)) as folder:
            cull_frames(footage, inputs(), folder, method=method, settings=chosen, detector=detector)


if __name__ == "__main__":
    run(cull)
