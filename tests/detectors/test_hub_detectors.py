"""Hugging Face detectors: the default, and small ones that the tests build."""

import json
import socket
import subprocess
import sys

import cv2
import numpy as np
import pytest
import torch
import transformers

from tiepoint import TiepointError, load_detector
from tiepoint.core.pixels import intersection_over_union
from tiepoint.detectors.base import DEFAULT_MODEL, DetectorSettings, to_corners
from tiepoint.detectors.checkpoint import Checkpoint
from tiepoint.detectors.detr import ExportedDetr
from tiepoint.detectors.int8 import quantise
from tiepoint.detectors.transformers_model import TransformersDetector
from tiepoint.lab.demo.render import paste, person, photo
from tiepoint.runtime.exported import open_session, to_onnx

GUIDE = {"size": {"max_height": 96, "max_width": 96}, "do_pad": True, "pad_size": {"height": 96, "width": 96}}


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TIEPOINT_CACHE", str(tmp_path / "cache"))


def small_detr(backbone=None):
    torch.manual_seed(0)
    resnet = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 8], depths=[1, 1])
    layers = {
        f"{part}_{key}": n for part in ("encoder", "decoder") for key, n in [("layers", 1), ("ffn_dim", 8)]
    }
    config = transformers.DetrConfig(
        **backbone or {"backbone_config": resnet}, **layers, d_model=32, num_queries=1, id2label={0: "Heron"}
    )
    model = transformers.DetrForObjectDetection(config)
    model.class_labels_classifier.bias.data[0] = 9
    return model


def save(folder, model, **processing):
    model.save_pretrained(folder)
    transformers.DetrImageProcessor(**processing).save_pretrained(folder)
    return folder


def test_the_default_finds_a_person_where_she_was_pasted_as_torch_does():
    images = [paste(cv2.resize(photo("gravel"), (900, 512)), person(), 400, 0), photo("cat")]
    detector = load_detector(device="cpu", size=240, score=0.9)
    found, other = detector(images)
    [exact] = TransformersDetector(Checkpoint.open(DEFAULT_MODEL), DetectorSettings(size=240), "cpu")(
        images[:1]
    )
    box = found.boxes[found.labels == "person"][0]
    assert detector.name == "facebook/detr-resnet-50"
    assert intersection_over_union(box, np.array([405, 15, 780, 512])) > 0.8
    assert intersection_over_union(box, exact.boxes).max() > 0.93
    assert "cat" in other.labels

    code = "import sys, tiepoint; tiepoint.load_detector(device='cpu', size=64); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "transformers", "onnx"} & set(modules)


@pytest.mark.cluster
def test_the_gpus_trace_agrees_with_the_export_in_half_precision(half_on_the_cpu):
    detector = load_detector(device="cpu", size=96, score=0.9, int8=False)
    images = [photo("astronaut")[:400], photo("astronaut")[:400, ::-1]]
    shares, boxes = detector.in_torch("cpu")(images)
    for found, own_shares, own_boxes in zip(detector(images), shares, boxes, strict=True):
        surest = own_shares[:, :-1].max(axis=1).argmax()
        assert own_shares[surest].max() == pytest.approx(found.scores.max(), abs=0.01)
        corners = to_corners(own_boxes)[surest] * [512, 400, 512, 400]
        assert intersection_over_union(corners, found.boxes).max() > 0.97


def test_one_export_and_one_trace_give_torchs_boxes_at_every_size(tmp_path, own_cache):
    model = small_detr()
    for parameter in model.parameters():  # Its own start is too faint to notice the image.
        if parameter.ndim > 1:
            torch.nn.init.xavier_normal_(parameter)
    folder = save(tmp_path / "model", model, size={"shortest_edge": 64, "longest_edge": 150})
    images = [photo("coffee"), photo("coffee")[:, :170], photo("coffee")[:101], photo("cat")[:64, :77]]
    for size in (None, 45):
        settings = DetectorSettings(model=str(folder), size=size)
        exported = load_detector(settings, "cpu")
        in_torch = TransformersDetector(Checkpoint.open(settings.model), settings, "cpu")
        assert isinstance(exported, ExportedDetr)
        for found, expected in zip(exported(images), in_torch(images), strict=True):
            assert found.labels.tolist() == ["heron"]
            assert found.boxes == pytest.approx(expected.boxes, abs=0.1)
        traced = exported.in_torch("cpu")
        for image, expected in zip(images, in_torch(images), strict=True):
            boxes = to_corners(traced([image] * 3)[1][2]) * np.tile(image.shape[1::-1], 2) - 0.5
            assert boxes.clip(-0.5, np.tile(image.shape[1::-1], 2) - 0.5) == pytest.approx(
                expected.boxes, abs=0.5
            )
    assert [len(list(tmp_path.glob(f"cache/*.{kind}"))) for kind in ("onnx", "pt")] == [1, 1]


@pytest.mark.parametrize("shape", [(200, 400, 3), (400, 240, 3)])
@pytest.mark.parametrize("processing", [GUIDE, GUIDE | {"size": {"shortest_edge": 64, "longest_edge": 80}}])
def test_a_model_that_pads_gives_back_the_box_that_it_was_taught(tmp_path, shape, processing):
    image = np.zeros(shape, np.uint8)
    truth = {"image_id": 0, "annotations": [{"bbox": [40, 60, 150, 100], "category_id": 0, "area": 1}]}
    [taught] = transformers.DetrImageProcessor(**processing)([image], [truth], return_tensors="pt")["labels"]
    model = small_detr()
    model.bbox_predictor.layers[-1].weight.data[:] = 0
    model.bbox_predictor.layers[-1].bias.data[:] = taught["boxes"][0].logit()
    [found] = load_detector(save(tmp_path, model, **processing), "cpu", size=256)([image])
    assert found.boxes + 0.5 == pytest.approx(np.array([[40, 60, 190, 160]]), abs=0.01)


@pytest.mark.parametrize(("dtype", "processing"), [(torch.float16, GUIDE), (torch.bfloat16, {})])
def test_a_half_precision_checkpoint_runs_on_the_cpu(tmp_path, own_cache, dtype, processing):
    folder = save(tmp_path / "model", small_detr().to(dtype), **processing)
    [found] = load_detector(folder, "cpu", size=64)([photo("astronaut")])
    assert found.labels.tolist() == ["heron"]


def test_a_model_that_takes_no_mask_is_unpadded_too(tmp_path):
    config = transformers.YolosConfig(
        hidden_size=8, num_hidden_layers=1, num_attention_heads=1, image_size=[96, 96], num_detection_tokens=1
    )
    model = transformers.YolosForObjectDetection(config)
    model.class_labels_classifier.layers[-1].bias.data[0] = 9
    model.bbox_predictor.layers[-1].bias.data[:] = torch.tensor([0.5, 0.25, 0.5, 0.25]).logit()
    model.save_pretrained(tmp_path)
    transformers.YolosImageProcessor(**GUIDE).save_pretrained(tmp_path)
    [found] = load_detector(tmp_path, "cpu")([np.zeros((200, 400), np.uint8)])
    assert found.boxes + 0.5 == pytest.approx(np.array([[100, 50, 300, 150]]), abs=0.5)


def test_a_folder_saved_by_transformers_4_needs_no_network(tmp_path, monkeypatch):
    def no_network(*address, **_):
        pytest.fail(f"looked up {address}")

    save(tmp_path, small_detr({"backbone": "resnet10t"}), **GUIDE)
    config = json.loads((tmp_path / "config.json").read_text())
    config |= {"backbone_config": None, "backbone": "resnet10t", "use_timm_backbone": True}
    config |= {
        "use_pretrained_backbone": True,
        "backbone_kwargs": {"in_chans": 3, "out_indices": [1, 2, 3, 4]},
    }
    (tmp_path / "config.json").write_text(json.dumps(config))
    monkeypatch.setattr(socket, "getaddrinfo", no_network)
    monkeypatch.setattr(socket.socket, "connect", no_network)
    assert len(load_detector(tmp_path, "cpu")([photo("astronaut")])[0]) == 1


def test_a_checkpoint_without_a_head_or_cut_short_is_refused(tmp_path, own_cache):
    folder = save(tmp_path / "model", small_detr().model)
    with pytest.raises(TiepointError, match="lacks weights for bbox_predictor"):
        load_detector(folder, "cpu")
    (folder / "model.safetensors").write_bytes(b"")
    with pytest.raises(TiepointError, match="model: cannot load"):
        load_detector(folder, "cpu")


def test_unsigned_weights_for_older_processors_stay_near_float32():
    class Network(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.backbone = transformers.ResNetModel(small_detr().config.backbone_config).embedder
            self.fc = torch.nn.Linear(8, 4)

        def forward(self, image):
            return self.fc(self.backbone(image).flatten(2).transpose(1, 2))

    image = np.random.default_rng(0).normal(size=(1, 3, 32, 32)).astype(np.float32)
    model = to_onnx(Network(), {"image": torch.tensor(image)}, ["out"])
    rounded = quantise(model, [image], "uint8", backbone="/backbone/", products="/fc")
    exact, found = (open_session(each).run(None, {"image": image})[0] for each in (model, rounded))
    assert 0 < np.abs(found - exact).max() < 0.05 * np.abs(exact).max()
