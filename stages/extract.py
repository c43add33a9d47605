"""Extract keypoints from every view of a sequence: a table for each number of keypoints."""

from stages.workspace import data, frames_table, param, run
from tiepoint.features.registry import FeatureSettings, load_extractor
from tiepoint.io.features import feature_rows
from tiepoint.io.outputs import atomic_directory
from tiepoint.io.tables import TableWriter
from tiepoint.sources.frames_table import read_footage


def extract(job: str, name: str) -> None:
    features, footage = param(job, "features"), read_footage(frames_table(job, name))
    is_unused = job == "track" and "paper" not in param(job, "methods")  # They take a megabyte a frame.
    with atomic_directory(data(job, name, "features")) as folder:
        for count in features["count"] if isinstance(features["count"], list) else [features["count"]]:
            chosen = FeatureSettings.parse(features | {"count": count}, f"params.yaml: {job}.features")
            find = load_extractor(chosen.type, chosen.count)
            with TableWriter(
                folder / f"{chosen.count}.parquet", "features", {"features": chosen.model_dump()}
            ) as table:
                for frame in () if is_unused else footage.frames():
                    for view, image in enumerate(frame.views):
                        table.add(frame=frame.index, view=view, **feature_rows(find(image)))


if __name__ == "__main__":
    run(extract)
