import cv2
import numpy as np
import pytest

from tiepoint import Frame, Tracker
from tiepoint.api import track
from tiepoint.io.images import write_image
from tiepoint.io.paths import read_paths
from tiepoint.lab.demo.render import paste, person, photo
from tiepoint.lab.demo.scenes import bird_sprite
from tiepoint.tracking.boxes import overlaps

SKY, BIRD = photo("rocket"), bird_sprite()


def follow(images, box):
    tracker = Tracker(method="fast")
    tracker.add(Frame(0.0, images[:1]), box)
    for number, image in enumerate(images):
        tracker.step(Frame(number / 30, [image]))
    paths = tracker.finish()
    return paths.boxes, paths.lost


def grey(image):
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


@pytest.mark.parametrize("look", [np.asarray, grey])
def test_a_bird_hidden_for_a_second_is_lost_and_found_elsewhere(look):
    places = (
        [(30 + 12 * n, 80) for n in range(16)] + [(220, 80)] * 30 + [(470 + 2 * n, 250) for n in range(25)]
    )
    bush = np.dstack([photo("grass")[:130, :120] * [0.3, 0.9, 0.4], np.full((130, 120), 255)]).astype(
        np.uint8
    )
    images = [look(paste(paste(SKY, BIRD, x, y), bush, 200, 40)) for x, y in places]
    boxes, lost = follow(images, (30, 80, 80, 56))
    assert not lost[:8].any()
    assert lost[17:46].all()
    assert not lost[58:].any()
    assert overlaps(boxes[60:], np.array([(*place, 80, 56) for place in places[60:]])).min() > 0.5


def test_jumps_larger_than_the_bird_are_followed():
    places = [(20, 150), (150, 60), (290, 200), (400, 90), (540, 260), (380, 300)]
    boxes, lost = follow([paste(SKY, BIRD, x, y) for x, y in places], (20, 150, 80, 56))
    assert not lost.any()
    assert boxes[:, :2] == pytest.approx(np.array(places), abs=8)


def test_the_box_grows_with_its_target():
    face = person()[90:146, 185:265]
    images = [paste(SKY, cv2.resize(face, None, fx=1.005**n, fy=1.005**n), 100, 60) for n in range(60)]
    assert follow(images, (100, 60, 80, 56))[0][-1, 2:] == pytest.approx(
        np.multiply([80, 56], 1.005**59), rel=0.12
    )


def test_a_bird_that_leaves_the_frame_is_lost():
    boxes, lost = follow([paste(SKY, BIRD, 480 + 14 * n, 60) for n in range(20)], (480, 60, 80, 56))
    assert lost.tolist()[:5] + lost.tolist()[13:] == [False] * 5 + [True] * 7
    assert (boxes[:, 0] + boxes[:, 2] <= 640).all()


@pytest.mark.parametrize(("size", "start"), [((3, 3), 200), ((60, 3), 200), ((80, 56), -30)])
def test_tiny_thin_and_partly_outside_targets_are_held(size, start):
    sprite = (
        cv2.resize(BIRD, size) if size[1] > 3 else np.full((*size[::-1], 4), (0, 255, 255, 255), np.uint8)
    )
    boxes, lost = follow([paste(SKY, sprite, start + 2 * n, 90 + n) for n in range(12)], (start, 90, *size))
    assert not lost.any()
    assert boxes[-1, :2] + boxes[-1, 2:] == pytest.approx(
        np.add([start + 22, 101], size), abs=2 + 0.1 * max(size)
    )


def test_several_targets_give_mot_rows_and_speeds_without_the_cameras_pan(tmp_path):
    wide = cv2.resize(photo("coffee"), (900, 500))
    for n in range(10):
        scene = paste(
            paste(wide, BIRD[..., [2, 1, 0, 3]], 200 + 10 * n, 60), BIRD[..., [0, 2, 0, 3]], 500, 300
        )
        write_image(tmp_path / f"in/{n}.png", scene[:, 6 * n : 6 * n + 700])
    track(
        tmp_path / "in", tmp_path, box=["200,60,80,56", (500, 300, 80, 56)], method="fast", fps=30, video=True
    )
    rows = np.loadtxt(tmp_path / "mot.txt", delimiter=",")
    assert rows[:2].tolist() == [
        [1, 1, 201, 61, 80, 56, 1, -1, -1, -1],
        [1, 2, 501, 301, 80, 56, 1, -1, -1, -1],
    ]
    assert rows[-2:, :4] == pytest.approx(np.array([[10, 1, 237, 61], [10, 2, 447, 301]]), abs=6)
    flying, perched = (own for _, own in read_paths(tmp_path).by_target())
    assert [np.nanmedian(each.speed_px_s) for each in (flying, perched)] == pytest.approx([300, 0], abs=30)
    assert flying.path_xy[-1, 0] - flying.path_xy[0, 0] == pytest.approx(90, abs=4)


@pytest.mark.parametrize("name", ["IR_BIRD_005", "V_BIRD_031"])
def test_a_real_speck_is_on_its_bird_or_lost(name, samples, tmp_path):
    truth = np.loadtxt(samples / "sky" / name / "boxes.txt", delimiter=",")[:, 1:] - [1, 1, 0, 0]
    track(samples / "sky" / name / "video.mp4", tmp_path, box=truth[0], method="fast")
    paths = read_paths(tmp_path)
    assert paths.lost.mean() < 0.25
    assert overlaps(paths.boxes, truth)[~paths.lost].min() > 0


def test_a_box_with_one_spot_in_its_corner_stays_where_it_was_drawn():
    image = np.full((200, 300, 3), 120, np.uint8)
    cv2.circle(image, (146, 75), 2, (20, 20, 20), -1)
    tracker = Tracker(method="fast")
    tracker.add(Frame(0.0, [image]), (100, 70, 54, 54))
    assert tracker.step(Frame(0.1, [image])).boxes[0] == pytest.approx([100, 70, 54, 54], abs=1)
