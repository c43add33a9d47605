import numpy as np
import pytest
from PIL import Image
from skies import sky

from tiepoint.api import TiepointError, track
from tiepoint.evaluation.mot import score_mot
from tiepoint.evaluation.track_scores import score_box_files
from tiepoint.io.boxes import BoxRows, write_boxes
from tiepoint.io.images import write_image
from tiepoint.tracking.boxes import overlaps

FIRST, SECOND = (np.array([[x + 3 * n, 40, 13, 13] for n in range(10)]) for x in (20, 150))


def write_clip(folder):
    for n in range(10):
        write_image(folder / f"{n + 1:04}.png", sky([FIRST[n, :2] + 6, SECOND[n, :2] + 6], n))
    return folder


def overlap_of(sequence, box, **options):
    return track(sequence, sequence.parent / "out", box=box, **options)["scores"]["mean_overlap"]


@pytest.mark.parametrize("seed", range(3))
def test_hota_mota_and_idf1_are_trackevals(seed):
    metrics = pytest.importorskip("trackeval.metrics")
    random = np.random.default_rng(seed)
    frames, ids = np.indices((40, 6)).reshape(2, -1)
    corners = random.uniform(0, 90, (6, 2))[ids] + frames[:, None] * random.normal(0, 1, (6, 2))[ids]
    whole = BoxRows(frames, ids, np.column_stack([corners, np.full((240, 2), 30)]))
    truth = whole[random.random(240) < 0.9]
    renamed = (ids + (frames > 12) + 2 * (frames > 30)) % 8
    found = BoxRows(frames, renamed, whole.boxes + random.normal(0, 3.5, (240, 4)))[random.random(240) < 0.8]
    pairs = [(truth[truth.frames == frame], found[found.frames == frame]) for frame in range(40)]
    data = {
        "num_timesteps": 40,
        "num_gt_ids": 6,
        "num_tracker_ids": 8,
        "num_gt_dets": len(truth),
        "num_tracker_dets": len(found),
        "gt_ids": [true.ids for true, _ in pairs],
        "tracker_ids": [ours.ids for _, ours in pairs],
        "similarity_scores": [overlaps(true.boxes[:, None], ours.boxes) for true, ours in pairs],
    }
    hota, clear, identity = (
        kind().eval_sequence(data) for kind in (metrics.HOTA, metrics.CLEAR, metrics.Identity)
    )
    expected = [hota["HOTA"].mean(), clear["MOTA"], identity["IDF1"], clear["IDSW"]]
    assert list(score_mot(found, truth).values()) == pytest.approx(expected)


def test_a_mot_folder_is_its_own_truth_and_a_person_at_rest_counts_neither_way(tmp_path):
    write_clip(tmp_path / "img1")
    (tmp_path / "gt").mkdir()
    rows = [[n + 1, 1, *(FIRST[n] + [1, 1, 0, 0]), 1, 1, 1] for n in range(10)]
    rows += [[n + 1, 2, *(SECOND[n] + [1, 1, 0, 0]), 0, 7, 1] for n in range(10)]
    np.savetxt(tmp_path / "gt/gt.txt", rows, "%d", ",")
    scores = track(tmp_path / "img1", tmp_path / "out", box=[SECOND[0], FIRST[0]])["scores"]
    assert scores["mean_overlap"] > 0.9
    assert score_box_files(tmp_path / "out/mot.txt", tmp_path)["mota"] == 1


def test_a_target_is_scored_against_its_own_of_two_otb_truths(tmp_path):
    write_clip(tmp_path / "Jogging/img")
    write_boxes(tmp_path / "Jogging/groundtruth_rect.1.txt", FIRST)
    write_boxes(tmp_path / "Jogging/groundtruth_rect.2.txt", SECOND)
    assert overlap_of(tmp_path / "Jogging", SECOND[0]) > 0.9
    (tmp_path / "Jogging/groundtruth_rect.1.txt").write_text("")
    assert overlap_of(tmp_path / "Jogging", SECOND[0]) > 0.9


@pytest.mark.parametrize(("name", "first"), [("David", 4), ("renamed", 4), ("Football1", 0)])
def test_an_otb_truth_shorter_than_its_clip_is_put_on_the_right_frames(name, first, tmp_path):
    write_clip(tmp_path / name / "img")
    write_boxes(tmp_path / name / "groundtruth_rect.txt", FIRST[first : first + 6])
    assert overlap_of(tmp_path / name, FIRST[first], frames=f"{first}:") > 0.9


def test_davis_2017_is_scored_by_object(tmp_path):
    masks = tmp_path / "Annotations/480p/a"
    masks.mkdir(parents=True)
    for n in range(10):
        labels = np.zeros((240, 320), np.uint8)
        for label, (x, y, width, height) in enumerate((FIRST[n], SECOND[n]), 1):
            labels[y : y + height, x : x + width] = label
        mask = Image.fromarray(labels)
        mask.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
        mask.save(masks / f"{n:05}.png")
    assert overlap_of(write_clip(tmp_path / "JPEGImages/480p/a"), SECOND[0]) > 0.9


def test_otb_files_of_unequal_length_are_refused(tmp_path):
    write_boxes(tmp_path / "ours.txt", FIRST[:7])
    write_boxes(tmp_path / "true.txt", FIRST)
    with pytest.raises(TiepointError, match="has 7 rows"):
        score_box_files(tmp_path / "ours.txt", tmp_path / "true.txt")
