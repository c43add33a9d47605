"""Turn a ResNet backbone, and chosen matrix products, of an ONNX model into 8-bit integer operators."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper
from onnxruntime import quantization

from tiepoint.runtime.exported import OPSET

WEIGHT_TYPES = {"int8": quantization.QuantType.QInt8, "uint8": quantization.QuantType.QUInt8}


class _Examples(quantization.CalibrationDataReader):
    def __init__(self, name: str, images: list[np.ndarray]) -> None:
        self._feeds = ({name: image} for image in images)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def quantise(
    model: bytes, examples: list[np.ndarray], weight_type: str, backbone: str, products: str
) -> bytes:
    """`backbone` and `products` are parts of nodes' names. Weights get a scale for each output channel.

    The backbone's activations get the range that they cover on the examples. A product's input is
    measured on each run.
    """
    with tempfile.TemporaryDirectory() as folder, _without_advice():
        folded, half_done, done = (Path(folder, f"{step}.onnx") for step in range(3))
        _fold_constants(model, folded)
        graph = onnx.load(folded).graph
        quantization.quantize_static(
            folded,
            half_done,
            _Examples(graph.input[0].name, examples),
            quant_format=quantization.QuantFormat.QOperator,
            op_types_to_quantize=["Conv", "Add", "Relu", "MaxPool"],
            nodes_to_quantize=[node.name for node in graph.node if backbone in node.name],
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=WEIGHT_TYPES[weight_type],
            extra_options={"WeightSymmetric": True},
        )
        quantization.quantize_dynamic(
            half_done,
            done,
            op_types_to_quantize=["MatMul"],
            nodes_to_quantize=[node.name for node in graph.node if products in node.name],
            per_channel=True,
            weight_type=WEIGHT_TYPES[weight_type],
            extra_options={"WeightSymmetric": True, "DefaultTensorType": TensorProto.FLOAT},
        )
        return done.read_bytes()


def product_network() -> bytes:
    """Multiplies a uint8 matrix by an int8 one."""
    types = {"left": TensorProto.UINT8, "right": TensorProto.INT8, "product": TensorProto.INT32}
    *inputs, output = (
        helper.make_tensor_value_info(name, kind, [None, None]) for name, kind in types.items()
    )
    node = helper.make_node("MatMulInteger", ["left", "right"], ["product"])
    graph = helper.make_graph([node], "product", inputs, [output])
    return helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=8
    ).SerializeToString()


def _fold_constants(model: bytes, folded: Path) -> None:
    """Folds each batch normalisation into its convolution."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.log_severity_level = 4
    options.optimized_model_filepath = str(folded)
    onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


@contextmanager
def _without_advice() -> Iterator[None]:
    """The quantiser logs advice to the root logger, which would print it if it had no handler."""
    handler = logging.NullHandler()
    logging.getLogger().addHandler(handler)
    try:
        yield
    finally:
        logging.getLogger().removeHandler(handler)
