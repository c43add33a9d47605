import sys
import types

import cv2
import numpy as np
import pytest
import torch
from torchvision.models.detection import ssd300_vgg16

from tiepoint.core.errors import TiepointError
from tiepoint.detectors.base import DetectorSettings
from tiepoint.detectors.registry import load_detector
from tiepoint.lab.demo.render import photo

ONE_CELL_YOLO = """
[net]
width=32
height=32
[maxpool]
size=32
stride=32
[convolutional]
filters=8
size=1
activation=linear
[yolo]
mask=0
anchors=16,8
classes=3
"""


@pytest.fixture
def one_cell_yolo(tmp_path):
    """Its biases alone say: a centred box of the anchor's size, with the first two classes."""
    (tmp_path / "tiny.cfg").write_text(ONE_CELL_YOLO)
    (tmp_path / "tiny.names").write_text("person\nMotorbike\ncat\n")
    weights = np.append([0, 0, 0, 0, 9, 9, 9, -9], np.zeros(24)).astype("<f4")
    (tmp_path / "tiny.weights").write_bytes(np.array([0, 2, 0, 0, 0], "<i4").tobytes() + weights.tobytes())
    return tmp_path / "tiny.cfg"


@pytest.mark.parametrize("kind", ["ssd", "yolox", "darknet"])
def test_real_weights_box_the_pixels_that_move(samples, models, kind):
    folder = samples / "tum/rgbd_bonn_crowd"
    masks = sorted((folder / "moving").iterdir())[4::4]
    images = [cv2.imread(str(folder / f"rgb/{mask.stem}.jpg")) for mask in masks]
    detector = load_detector(DetectorSettings(model=models[kind], score=0.3), "cpu")
    moving, boxed = [], []
    for mask, found in zip(masks, detector(images), strict=True):
        moving.append(cv2.imread(str(mask), 0))
        boxed.append(np.zeros((480, 640), bool))
        for x0, y0, x1, y1 in found.boxes[found.labels == "person"].round().astype(int).clip(0):
            boxed[-1][y0:y1, x0:x1] = True
    moving, boxed = np.array(moving), np.array(boxed)
    assert boxed[moving == 255].mean() > 0.85
    assert boxed[moving == 0].mean() < 0.3
    assert "/" not in detector.name


def test_a_yolo_box_may_carry_several_labels(one_cell_yolo):
    [found] = load_detector(DetectorSettings(model=str(one_cell_yolo)), "cpu")(
        [np.zeros((80, 200, 3), np.uint8)]
    )
    assert sorted(found.labels) == ["motorcycle", "person"]
    assert found.boxes.tolist() == [[49.5, 29.5, 149.5, 49.5]] * 2


def test_darknet_weights_that_do_not_fit_their_cfg_are_refused(one_cell_yolo):
    weights = one_cell_yolo.with_suffix(".weights")
    weights.write_bytes(weights.read_bytes()[:-8])
    with pytest.raises(TiepointError, match=r"tiny\.weights: too short"):
        load_detector(DetectorSettings(model=str(weights)), "cpu")


def test_ssd300_gives_torchvisions_boxes_from_a_trainings_checkpoint(tmp_path):
    torch.manual_seed(0)
    model = ssd300_vgg16(weights_backbone=None, num_classes=3, score_thresh=0.05).eval()
    torch.save({"epoch": 9, "model": torch.nn.DataParallel(model).state_dict()}, tmp_path / "ssd.pth")
    model.cpu()
    (tmp_path / "ssd.names").write_text("gull\nheron\n")
    image = photo("coffee")
    [found] = load_detector(DetectorSettings(model=str(tmp_path / "ssd.pth"), score=0.05), "cpu")([image])
    with torch.inference_mode():
        [expected] = model([torch.from_numpy(image[..., ::-1].copy()).permute(2, 0, 1) / 255])
    assert len(found.boxes) > 0
    assert found.boxes + 0.5 == pytest.approx(expected["boxes"].numpy(), abs=0.01)
    assert found.labels.tolist() == [["gull", "heron"][label - 1] for label in expected["labels"]]


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_checkpoint_cannot_run_code(tmp_path):
    torch.save(Payload(tmp_path / "ran"), tmp_path / "ssd.pth")
    with pytest.raises(TiepointError, match="cannot load"):
        load_detector(DetectorSettings(model=str(tmp_path / "ssd.pth")), "cpu")
    assert not (tmp_path / "ran").exists()


def test_a_missing_gpu_is_an_error_and_not_a_silent_cpu_run(one_cell_yolo):
    with pytest.raises(TiepointError, match="CUDA"):
        load_detector(DetectorSettings(model=str(one_cell_yolo)), "cuda:99")


def test_another_networks_pt_file_is_not_taken_for_ssd300(tmp_path, monkeypatch):
    def refusal():
        with pytest.raises(TiepointError, match="ONNX") as error:
            load_detector(file, "cpu")
        return str(error.value)

    file = tmp_path / "best.pt"
    file.touch()
    assert "damaged" in refusal()
    torch.save(torch.nn.Linear(2, 2).state_dict(), file)
    assert "another network" in refusal()
    module = types.ModuleType("ultralytics.nn.tasks")
    module.DetectionModel = type("DetectionModel", (), {"__module__": module.__name__})
    for name in ("ultralytics", module.__name__):
        monkeypatch.setitem(sys.modules, name, module)
    torch.save({"model": module.DetectionModel()}, file)
    assert "Ultralytics" in refusal()


def test_a_detector_takes_a_list_of_grey_or_colour_images(one_cell_yolo):
    detector = load_detector(one_cell_yolo, "cpu")
    assert [len(found) for found in detector([np.zeros((9, 9), np.uint8), photo("cat")])] == [2, 2]
    with pytest.raises(TiepointError, match="list of images"):
        detector(photo("cat"))
