"""The default method, which needs SAM 2.1 from the hub."""

import cv2
import numpy as np
import pytest
from skies import run

from tiepoint import Frame, TiepointError, Tracker
from tiepoint.api import TrackSettings, track
from tiepoint.core.errors import TransientError
from tiepoint.evaluation.true_boxes import find_true_boxes
from tiepoint.io.images import write_image
from tiepoint.io.paths import read_paths
from tiepoint.lab.demo.render import paste, photo
from tiepoint.lab.demo.scenes import bird_sprite
from tiepoint.runtime.hub import hub_model
from tiepoint.tracking import sam
from tiepoint.tracking.boxes import centre_of, overlaps

SKY = cv2.resize(photo("rocket")[:200, :250], (640, 400))
BIRD = bird_sprite()


@pytest.fixture(scope="module", autouse=True)
def weights():
    try:
        return hub_model(TrackSettings().model)
    except TransientError as error:
        pytest.skip(str(error))


def test_a_point_gives_the_whole_bird_and_its_masks(tmp_path):
    for n in range(5):
        write_image(tmp_path / f"in/{n}.png", paste(SKY, BIRD, 200 + 9 * n, 100))
    rows, columns = np.nonzero(BIRD[..., 3] > 127)
    track(tmp_path / "in", tmp_path / "out", point=(200 + columns.mean(), 100 + rows.mean()), masks=True)
    found = cv2.imread(str(tmp_path / "out/masks/000004.png"), cv2.IMREAD_UNCHANGED) == 1
    shared = found[100 + rows, 236 + columns].sum()
    assert shared / (found.sum() + len(rows) - shared) > 0.7


def test_a_bird_that_vanishes_is_lost_and_is_found_again_on_its_course():
    shown = [n not in range(5, 11) for n in range(16)]
    images = [paste(SKY, BIRD, 100 + 8 * n, 100) if seen else SKY for n, seen in enumerate(shown)]
    tracker = Tracker()
    tracker.add(Frame(0.0, images[:1]), (100, 100, 80, 56))
    steps = run(tracker, images)
    assert [bool(step.lost[0]) for step in steps[:11]] == [not seen for seen in shown[:11]]
    assert not steps[-1].lost[0]
    assert overlaps(steps[-1].boxes[0], np.array([220, 100, 80, 56])) > 0.7


def test_the_network_sees_few_frames_of_a_steady_target(monkeypatch):
    encode, seen = sam.Sam.encode, []
    monkeypatch.setattr(sam.Sam, "encode", lambda *given: seen.append(1) or encode(*given))
    tracker = Tracker(device="cpu")
    images = [paste(SKY, BIRD, 100 + 6 * n, 100 + n) for n in range(50)]
    tracker.add(Frame(0.0, images[:1]), (100, 100, 80, 56))
    run(tracker, images)
    truth = np.array([(100 + 6 * n, 100 + n, 80, 56) for n in range(50)])
    assert len(seen) < 15
    assert overlaps(tracker.finish().boxes, truth).min() > 0.7


@pytest.mark.cluster
def test_the_gpus_trace_follows_a_target_in_half_precision(half_on_the_cpu, monkeypatch):
    monkeypatch.setattr(sam, "_in_onnxruntime", lambda *given: sam.in_torch(*given, "cpu"))
    images = [paste(SKY, BIRD, 100 + 6 * n, 100) for n in range(4)]
    tracker = Tracker(device="cpu", masks=True)
    tracker.add(Frame(0.0, images[:1]), (100, 100, 80, 56))
    assert overlaps(run(tracker, images)[-1].boxes[0], np.array([118, 100, 80, 56])) > 0.8


@pytest.mark.parametrize("method", ["default", "fast"])
def test_each_crane_keeps_its_own_box(method, samples, tmp_path):
    boxes = [(736, 158, 183, 130), (1126, 665, 194, 158)]
    track(samples / "birds/cranes.mp4", tmp_path, box=boxes, frames=":20", method=method)
    for _, crane in read_paths(tmp_path).by_target():
        assert crane.lost.mean() < 0.25
        assert np.abs(centre_of(crane.boxes) - centre_of(crane.boxes[0])).max() < 150  # Less than a crane.


def test_the_box_follows_a_real_birds_wings(samples, tmp_path):
    mallard = samples / "davis/JPEGImages/480p/mallard-fly"
    assert (
        track(mallard, tmp_path, box=find_true_boxes(mallard)[0], frames=":35")["scores"]["success_auc"]
        > 0.75
    )


def test_a_blank_picture_and_masks_without_the_network_are_refused():
    with pytest.raises(TiepointError, match="blank"):
        Tracker().add(Frame(0.0, [np.zeros((99, 99), np.uint8)]), (10, 10, 30, 30))
    with pytest.raises(TiepointError, match="`masks` does not apply to method fast"):
        Tracker(method="fast", masks=True)
