"""The descriptors side by side, on test patches and on validation pairs."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import cv2
import numpy as np

from tiepoint.core.keypoints import to_grey
from tiepoint.core.scores import Scores
from tiepoint.evaluation.matches import CORRECT_PX, false_positives_at_95, transfer_errors
from tiepoint.features import sift
from tiepoint.features.hardnet import Describe, describer
from tiepoint.features.learned import load_patch_network
from tiepoint.features.matching import match_units
from tiepoint.features.patches import cut_patches
from tiepoint.io.brown import SIDE, read_pairs
from tiepoint.io.images import list_images, read_image
from tiepoint.io.outputs import read_json
from tiepoint.lab.studies.study import Study, long_form
from tiepoint.lab.training.descriptor.patch_set import random_view
from tiepoint.lab.training.descriptor.settings import DescriptorTraining
from tiepoint.viz.charts import Plot

VALIDATION = {"photos": 6, "views": 2, "side_px": 800, "keypoints": 1000, "narrowest": 0.4, "ratio": 0.85}


def study_descriptors(
    paper: Path, hardnets: Mapping[str, Path], test: Path, photos: Path, device: str
) -> Study:
    """`paper` and `hardnets` are trainings' folders, `test` is a patch set, and `photos` validate."""
    record = read_json(paper / "training.json")
    settings = DescriptorTraining(**record["about"]["settings"])
    learned: dict[str, Describe] = {
        "paper": load_patch_network(paper / "weights.safetensors", device).describe
    }
    learned["hardnet"] = describer(None, device)
    learned |= {f"hardnet-{n}": describer(f / "weights.safetensors", device) for n, f in hardnets.items()}

    patches = read_pairs(test, settings.test_pairs, settings.matching_share, settings.seed)
    results: dict[str, Scores] = {}
    for name, vectors in _describe(patches.patches, _sift_of_patches(patches.patches), learned).items():
        distances = np.linalg.norm(np.subtract(*vectors[patches.pairs.T]), axis=1)
        results[name] = {"false_positives_at_95": false_positives_at_95(distances, patches.matching)}
    counts = list(_validate(photos, learned))
    for name, scores in results.items():
        correct, matched = np.mean([pair[name] for pair in counts], axis=0)
        scores |= {"validation_correct": correct, "validation_precision": correct / max(matched, 1)}

    history = record["history"]
    curves = {
        name: [[row[key] for row in history] for key in ("iteration", name)] for name in list(history[0])[1:]
    }
    plot = long_form({name: {"iteration": x, "share": y} for name, (x, y) in curves.items()})
    results["paper"] |= {
        "untrained_test_error": history[0]["test_error"],
        "test_error": history[-1]["test_error"],
    }
    study = Study(results, record["about"] | {"validation": VALIDATION | {"from": photos.name}}, plot)
    chart = Plot(
        {name.replace("_", " "): (x, y) for name, (x, y) in curves.items()}, "iteration", "share of pairs"
    )
    study.show("training.png", "The paper's network on the test patches, as it trains", [chart])
    return study


def _describe(
    patches: np.ndarray, sifts: np.ndarray, learned: Mapping[str, Describe]
) -> dict[str, np.ndarray]:
    vectors = {"sift": sifts, "rootsift": np.sqrt(sifts)} | {
        name: own(patches) for name, own in learned.items()
    }
    vectors = {
        name: own / (np.linalg.norm(own, axis=1, keepdims=True) + 1e-9) for name, own in vectors.items()
    }
    return vectors | {"hardnet+rootsift": np.hstack([vectors["hardnet"], vectors["rootsift"]]) * 0.5**0.5}


def _sift_of_patches(patches: np.ndarray) -> np.ndarray:
    """Over the whole patch, so that SIFT sees as much as the networks do."""
    opencv = cv2.SIFT_create()
    centre = cv2.KeyPoint((SIDE - 1) / 2, (SIDE - 1) / 2, SIDE / 6, 0)
    return np.vstack([opencv.compute(patch, [centre])[1] for patch in patches])


def _validate(photos: Path, learned: Mapping[str, Describe]) -> Iterator[dict[str, tuple[int, int]]]:
    """Each descriptor's correct and total matches, between a photo and a strong random warp of it."""
    random = np.random.default_rng(0)
    extract = sift.extractor(int(VALIDATION["keypoints"]), sift.FAINT_CONTRAST)
    for path in list_images(photos)[: int(VALIDATION["photos"])]:
        photo = to_grey(read_image(path))
        scale = min(1, VALIDATION["side_px"] / max(photo.shape))
        photo = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        views = [random_view(photo, VALIDATION["narrowest"], random) for _ in range(int(VALIDATION["views"]))]
        keypoints = [extract(image) for image in (photo, *(view for view, _ in views))]
        own, *others = (
            _describe(cut_patches(image, found), found.descriptors, learned)
            for image, found in zip((photo, *(view for view, _ in views)), keypoints, strict=True)
        )
        for (_, truth), found, other in zip(views, keypoints[1:], others, strict=True):
            counts = {}
            for name in own:
                pairs, ratios = match_units(own[name], other[name])
                pairs = pairs[ratios < VALIDATION["ratio"]]
                errors = transfer_errors(keypoints[0].xy[pairs[:, 0]], found.xy[pairs[:, 1]], truth)
                counts[name] = int((errors <= CORRECT_PX).sum()), len(pairs)
            yield counts
