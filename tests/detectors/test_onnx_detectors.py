"""ONNX files of each family, which the tests build."""

import pickle

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from tiepoint import TiepointError, load_detector
from tiepoint.detectors.coco import NAMES
from tiepoint.lab.demo.render import photo

SIDE = 160
CELLS = np.array([(x, y, s) for s in (8, 16, 32) for y in range(SIDE // s) for x in range(SIDE // s)])
DECODED = np.column_stack([(CELLS[:, :2] + 0.5) * CELLS[:, 2:], 2 * CELLS[:, 2], 2 * CELLS[:, 2]])
HIT = 400 + 2 * 10 + 3  # Column 3 and row 2 at stride 16: a box of 32 about (56, 40).
BIRDS = "{0: 'gull', 1: \"Ross's goose\"}"
RED = np.full((240, 320, 3), (0, 0, 204), np.uint8)
RED_BOX = np.array([[40, 24, 72, 56]]) * 2 - 0.5


def layout(family, classes=2):
    """The table when nothing is seen, and where the last class's score for the one object goes."""
    scores = np.zeros((len(CELLS), classes))
    objectness = (np.arange(len(CELLS)) == HIT)[:, None]
    corners = np.hstack([DECODED[:, :2] - DECODED[:, 2:] / 2, DECODED[:, :2] + DECODED[:, 2:] / 2])
    if family == "listed":
        table = np.zeros((300, 6))
        table[0] = [*corners[HIT], 0, classes - 1]
        return table, (0, 4)
    columns = {
        "yolox": [np.tile([0.5, 0.5, np.log(2), np.log(2)], (len(CELLS), 1)), objectness],
        "yolox-decoded": [DECODED, objectness],
        "yolox-corners": [corners, objectness],
        "v5": [DECODED, objectness],
        "v6": [DECODED, np.ones((len(CELLS), 1))],
        "v8": [DECODED],
        "v8-rows": [DECODED],
        "v8-fractions": [DECODED / SIDE],
    }
    table = np.hstack([*columns[family], scores])
    if family == "v5":
        table = np.repeat(table, 3, axis=0)
        return table, (3 * HIT, -1)
    return (table.T, (-1, HIT)) if family in ("v8", "v8-fractions") else (table, (HIT, -1))


def write(path, family, classes=2, shape=(1, 3, SIDE, SIDE), dtype="f4", table=None, **metadata):
    """The object's score is how red the first pixel is, in the family's own order and range of values."""
    usual, place = layout(family, classes)
    table = usual if table is None else table(usual)
    gain = np.zeros_like(table)
    gain[place] = 1 / 255 if family.startswith("yolox") else 1
    red = [2 if family.startswith("yolox") else 0, 0, 0]
    start = np.array(red if shape[1] == 3 else red[::-1])
    constants = {"table": table.astype(dtype), "gain": gain.astype(dtype), "start": start, "end": start + 1}
    constants |= {"axes": np.array([1, 2, 3]), "column": np.array([-1, 1, 1])}
    nodes = [
        helper.make_node("Slice", ["images", "start", "end", "axes"], ["pixel"]),
        helper.make_node("Reshape", ["pixel", "column"], ["red"]),
        helper.make_node("Mul", ["red", "gain"], ["seen"]),
        helper.make_node("Add", ["seen", "table"], ["output"]),
    ]
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    graph = helper.make_graph(
        nodes,
        family,
        [helper.make_tensor_value_info("images", kind, shape)],
        [helper.make_tensor_value_info("output", kind, None)],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, metadata)
    onnx.save(model, path)
    return path


def check(path, label="ross's goose"):
    """Five images, so that no batch is filled evenly."""
    results = load_detector(path, "cpu")([RED, RED[..., ::-1], RED, RED, RED[..., 0]])
    assert [len(found) for found in results] == [1, 0, 1, 1, 0]
    assert results[3].labels.tolist() == [label]
    assert results[3].scores == pytest.approx([0.8], abs=0.01)
    assert results[3].boxes == pytest.approx(RED_BOX, abs=0.2)


FAMILIES = ["yolox", "yolox-decoded", "yolox-corners", "v5", "v6", "v8", "v8-rows", "v8-fractions", "listed"]


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_gives_the_same_box_with_its_own_names_or_cocos(tmp_path, family):
    check(write(tmp_path / "birds.onnx", family, names=BIRDS))
    check(write(tmp_path / "one.onnx", family, classes=1, names="['bird']"), "bird")
    check(write(tmp_path / "coco.onnx", family, classes=80), NAMES[-1])


def test_a_detector_can_be_sent_to_another_process(tmp_path):
    detector = load_detector(write(tmp_path / "birds.onnx", "v8", names=BIRDS), "cpu")
    assert pickle.loads(pickle.dumps(detector))([RED])[0].boxes == pytest.approx(RED_BOX, abs=0.2)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_first_class_named_background_shifts_no_label(tmp_path, family):
    check(write(tmp_path / "road.onnx", family, classes=3, names="['background', 'crack', 'hole']"), "hole")


@pytest.mark.parametrize("family", ["yolox", "v8"])
@pytest.mark.parametrize(
    "form",
    [
        {"dtype": "f2"},
        {"shape": (4, 3, SIDE, SIDE)},
        {"shape": (1, SIDE, SIDE, 3)},
        {"shape": ("batch", 3, "height", "width"), "imgsz": f"[{SIDE}, {SIDE}]"},
    ],
)
def test_the_inputs_form_changes_nothing(tmp_path, family, form):
    check(write(tmp_path / "birds.onnx", family, names=BIRDS, **form))


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("birds.names", "gull\r\nHéron\r\n\r\n".encode("utf-8-sig")),
        ("birds.txt", "gull\nhéron".encode("utf-16")),
        ("labels.txt", "__background__\ngull\nhéron\n".encode("cp1252")),
        ("data.yaml", "nc: 2\nnames:\n  1: héron\n  0: gull\n".encode()),
        ("birds.json", b'[\n\t"gull",\n\t"h\\u00e9ron"\n]'),
    ],
)
def test_names_are_found_beside_the_model(tmp_path, file, content):
    (tmp_path / "other.onnx").touch()
    (tmp_path / "other.names").write_text("cat\ndog")
    (tmp_path / file).write_bytes(content)
    check(write(tmp_path / "birds.onnx", "v8"), "héron")


@pytest.mark.parametrize(
    ("family", "form", "cause"),
    [
        ("v8", {}, r"2 classes.*birds\.names"),
        ("v8", {"names": "[a, b, c]"}, "3 class names.*2 classes"),
        ("v8", {"names": BIRDS, "task": "obb"}, "task is obb"),
        ("v8", {"names": BIRDS, "table": lambda table: table - 4}, "sigmoid"),
        ("v8", {"table": lambda table: table[:, :-1]}, r"outputs of shape \(6, 524\)"),
        ("v5", {"table": lambda table: np.hstack([table[:, :4] % 5 - 2, table[:, 4:]])}, "raw"),
        ("listed", {"table": lambda table: table / [SIDE, SIDE, SIDE, SIDE, 1, 1]}, "not in pixels"),
        ("v8", {"shape": (1, 4, SIDE, SIDE)}, "colour images"),
    ],
)
def test_a_file_that_cannot_be_read_rightly_is_refused(tmp_path, family, form, cause):
    with pytest.raises(TiepointError, match=cause):
        load_detector(write(tmp_path / "birds.onnx", family, **form), "cpu")


@pytest.mark.parametrize("takes_fractions", [False, True])
def test_real_weights_find_the_same_with_decoding_inside(tmp_path, models, takes_fractions):
    cells = np.array([(x, y, s) for s in (8, 16, 32) for y in range(416 // s) for x in range(416 // s)], "f4")
    decoder = onnx.parser.parse_graph(
        """decode (float[] output) => (float[] decoded) {
            offsets, logs, scores = Split <axis = 2, split = [2, 2, 81]> (output)
            shifted = Add(offsets, cells)
            centres = Mul(shifted, strides)
            grown = Exp(logs)
            sizes = Mul(grown, strides)
            decoded = Concat <axis = 2> (centres, sizes, scores)
        }"""
    )
    model = onnx.load(models["yolox"])
    graph = model.graph
    graph.node.extend(decoder.node)
    graph.output[0].name = "decoded"
    constants = {"cells": cells[:, :2], "strides": cells[:, 2:]}
    if takes_fractions:
        graph.input[0].CopyFrom(helper.make_tensor_value_info("rgb", TensorProto.FLOAT, [1, 3, 416, 416]))
        graph.node.insert(0, helper.make_node("Gather", ["rgb", "reversed"], ["bgr"], axis=1))
        graph.node.insert(1, helper.make_node("Mul", ["bgr", "full"], ["images"]))
        constants |= {"reversed": np.array([2, 1, 0]), "full": np.array(255, "f4")}
    graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in constants.items())
    onnx.save(model, tmp_path / "decoded.onnx")
    [expected] = load_detector(models["yolox"], "cpu")([photo("astronaut")])
    [found] = load_detector(tmp_path / "decoded.onnx", "cpu")([photo("astronaut")])
    assert "person" in expected.labels
    assert found.boxes == pytest.approx(expected.boxes, abs=0.1)
