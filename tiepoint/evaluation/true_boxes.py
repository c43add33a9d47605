"""Find and read a sequence's true boxes, as OTB, DAVIS and MOTChallenge keep them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tiepoint.evaluation import davis
from tiepoint.io.boxes import BoxRows, read_boxes, read_mot_truth
from tiepoint.io.images import list_images
from tiepoint.io.text import read_rows, read_text

OTB_FILES = "groundtruth_rect*.txt"
LATE_STARTERS = {"david"}  # Of OTB's truths that are shorter than their clips, only this one starts late.


@dataclass(frozen=True)
class BoxTruth:
    """`distractors` count neither way. `late` is the same truth, if it might end with the clip instead."""

    objects: BoxRows
    distractors: BoxRows | None = None
    late: BoxRows | None = None


def is_otb_file(path: Path) -> bool:
    return bool(read_text(path).strip()) and len(read_rows(path)[0][1]) == 4


def read_box_truth(path: Path) -> BoxTruth:
    """An OTB or MOTChallenge file, an OTB sequence's folder, or a folder of DAVIS masks."""
    if path.is_dir() and not any(path.glob(OTB_FILES)):
        return BoxTruth(BoxRows.of_objects(davis.read_objects(path)))
    if not path.is_dir() and not is_otb_file(path):
        return BoxTruth(*read_mot_truth(path))
    folder = path if path.is_dir() else path.parent
    files = sorted(path.glob(OTB_FILES)) if path.is_dir() else [path]
    files = [file for file in files if read_text(file).strip()] or files  # Human4's first is empty.
    objects = {number: read_boxes(file) for number, file in enumerate(files, 1)}
    rows = BoxRows.of_objects(objects)
    unlabelled = len(list_images(folder / "img")) - len(objects[1]) if (folder / "img").is_dir() else 0
    if unlabelled <= 0:
        return BoxTruth(rows)
    late = BoxRows(rows.frames + unlabelled, rows.ids, rows.boxes)
    return BoxTruth(late) if folder.resolve().name.lower() in LATE_STARTERS else BoxTruth(rows, late=late)


def find_box_truth(sequence: Path) -> Path | None:
    sequence = sequence.resolve()
    folder = sequence.parent if sequence.name in ("img", "img1") else sequence
    if folder.is_dir() and any(folder.glob(OTB_FILES)):
        return folder
    places = [folder / "gt/gt.txt"]
    if sequence.parent.parent.name == "JPEGImages":
        places.append(sequence.parents[2] / "Annotations" / sequence.parent.name / sequence.name)
    return next((place for place in places if place.exists()), None)


def read_true_boxes(path: Path) -> np.ndarray:
    """The first object's box in each frame from 0, (F, 4); NaN where it has none."""
    objects = read_box_truth(path).objects
    return objects.boxes_at(np.arange(objects.frames.max(initial=-1) + 1), min(objects.ids, default=1))


def find_true_boxes(sequence: Path) -> np.ndarray | None:
    return read_true_boxes(place) if (place := find_box_truth(sequence)) else None
