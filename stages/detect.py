"""Detect objects in every view of a sequence."""

from stages.workspace import data, device, frames_table, run, settings
from tiepoint.detectors.base import DetectorSettings, detect_each
from tiepoint.detectors.registry import load_detector
from tiepoint.io.detections import detection_rows
from tiepoint.io.outputs import atomic_directory
from tiepoint.io.tables import TableWriter
from tiepoint.sources.frames_table import read_footage


def detect(job: str, name: str) -> None:
    chosen, footage = settings(DetectorSettings, job, "detector"), read_footage(frames_table(job, name))
    detector = load_detector(chosen, device())
    about = {"detector": detector.name, "settings": chosen.model_dump(exclude={"model"})}
    with (
        atomic_directory(data(job, name)) as folder,
        TableWriter(folder / "detections.parquet", "detections", about) as table,
    ):
        for frame, views in detect_each(detector, footage.frames(), lambda frame: frame.views, chosen.batch):
            for view, found in enumerate(views):
                table.add(frame=frame.index, view=view, **detection_rows(found))


if __name__ == "__main__":
    run(detect)
