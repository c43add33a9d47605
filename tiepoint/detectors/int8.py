"""Turn a ResNet backbone, and chosen matrix products, of an ONNX model into 8-bit integer operators.

Weights get a scale per output channel. The backbone's activations get one per tensor, from the range that
they cover on example images, and each bias takes up the mean error of its rounded weights. onnxruntime's
own quantiser does no such correction, and takes three times as long.
"""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper

from tiepoint.runtime.exported import OPSET, open_session

RUNTIME = "com.microsoft"


@dataclass(frozen=True)
class Activation:
    """A uint8 tensor q, which stands for `scale * (q - zero)`."""

    scale: float
    operands: list[str]
    """The names of q, scale and zero."""


def quantise(
    model: bytes, examples: list[np.ndarray], weight_type: str, backbone: str, products: str
) -> bytes:
    """`backbone` and `products` are parts of nodes' names. Both weight types give the same results."""
    folded = _fold_constants(model)
    graph = folded.graph
    layers = [node for node in graph.node if backbone in node.name]
    image = graph.input[0].name
    builder = _Builder(graph, _measure(folded, [node.output[0] for node in layers], examples), weight_type)
    builder.add_backbone(image, layers)
    for node in graph.node:
        if products in node.name and node.op_type == "MatMul":
            builder.add_product(node)
        elif backbone not in node.name:
            builder.nodes.append(node)
    used = {name for node in builder.nodes for name in node.input}
    constants = [tensor for name, tensor in builder.constants.items() if name in used]
    graph = helper.make_graph(builder.nodes, graph.name, graph.input, graph.output, constants)
    return _serialise(graph)


def product_network() -> bytes:
    """Multiplies a uint8 matrix by an int8 one."""
    types = {"left": TensorProto.UINT8, "right": TensorProto.INT8, "product": TensorProto.INT32}
    *inputs, output = (
        helper.make_tensor_value_info(name, kind, [None, None]) for name, kind in types.items()
    )
    node = helper.make_node("MatMulInteger", ["left", "right"], ["product"])
    return _serialise(helper.make_graph([node], "product", inputs, [output]))


class _Builder:
    def __init__(self, graph: onnx.GraphProto, statistics: dict[str, np.ndarray], weight_type: str) -> None:
        self.nodes: list[NodeProto] = []
        self.constants = {tensor.name: tensor for tensor in graph.initializer}
        self._statistics = statistics
        self._weight_type = weight_type
        self._weight_zero = 128 if weight_type == "uint8" else 0
        self._activations: dict[str, Activation] = {}

    def add_backbone(self, image: str, layers: list[NodeProto]) -> None:
        # A ReLU needs no operator: its output's range starts at 0, and the layer before it saturates there.
        after_relu = {node.input[0]: node.output[0] for node in layers if node.op_type == "Relu"}
        self._add("QuantizeLinear", [image], image)
        for node in layers:
            if node.op_type == "Relu":
                continue
            output = after_relu.get(node.output[0], node.output[0])
            source = self._activations[node.input[0]]
            if node.op_type == "Conv":
                kernel, bias = self._convolution(node, source)
                self._add("QLinearConv", [*source.operands, *kernel], output, bias)
            elif node.op_type == "Add":
                other = self._activations[node.input[1]]
                self._add("QLinearAdd", [*source.operands, *other.operands], output, domain=RUNTIME)
            else:  # Max pooling, which keeps its input's scale.
                self._activations[output] = Activation(source.scale, [f"{output}:8", *source.operands[1:]])
                self.nodes.append(helper.make_node(node.op_type, source.operands[:1], [f"{output}:8"]))
            self.nodes[-1].attribute.extend(node.attribute)
        self.nodes.append(helper.make_node("DequantizeLinear", self._activations[output].operands, [output]))

    def add_product(self, node: NodeProto) -> None:
        """Its input's range is measured on each run."""
        steps, scales = _round(numpy_helper.to_array(self.constants[node.input[1]]).T)
        inputs = [node.input[0], *self._weights(steps.T, scales)]
        self.nodes.append(helper.make_node("DynamicQuantizeMatMul", inputs, node.output, domain=RUNTIME))

    def _convolution(self, node: NodeProto, source: Activation) -> tuple[list[str], str]:
        kernel, bias = (numpy_helper.to_array(self.constants[name]) for name in node.input[1:])
        steps, scales = _round(kernel)
        error = (kernel - steps * scales[:, None, None, None]).sum(axis=(2, 3))
        _, _, means = self._statistics[node.input[0]]
        bias = (bias + (error * means).sum(axis=1)) / scales / source.scale
        return self._weights(steps, scales), self._constant(bias.round().clip(-(2**30), 2**30), "int32")

    def _weights(self, steps: np.ndarray, scales: np.ndarray) -> list[str]:
        return [
            self._constant(steps + self._weight_zero, self._weight_type),
            self._constant(scales, "float32"),
            self._constant(np.full(len(scales), self._weight_zero), self._weight_type),
        ]

    def _add(self, operator: str, inputs: list[str], output: str, *bias: str, domain: str = "") -> None:
        lows, highs, _ = self._statistics[output]
        low = min(0, lows.min())
        scale = (highs.max() - low) / 255
        coding = [self._constant(scale, "float32"), self._constant(round(-low / scale), "uint8")]
        self._activations[output] = Activation(scale, [f"{output}:8", *coding])
        self.nodes.append(
            helper.make_node(operator, [*inputs, *coding, *bias], [f"{output}:8"], domain=domain)
        )

    def _constant(self, value: np.ndarray | float, dtype: str) -> str:
        name = f"constant:{len(self.constants)}"
        self.constants[name] = numpy_helper.from_array(np.asarray(value).astype(dtype), name)
        return name


def _round(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whole steps from -127 to 127, and the size of a step in each row. A dead row's must not be 0."""
    peaks = np.abs(weights).reshape(len(weights), -1).max(axis=1)
    scales = np.maximum(peaks, 1e-6 * peaks.max()) / 127
    return (weights.T / scales).T.round(), scales


def _fold_constants(model: bytes) -> onnx.ModelProto:
    """Folds each batch normalisation into its convolution."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.log_severity_level = 4
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = str(Path(folder, "folded.onnx"))
        onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        return onnx.load(options.optimized_model_filepath)


def _measure(model: onnx.ModelProto, names: list[str], examples: list[np.ndarray]) -> dict[str, np.ndarray]:
    """For the input and each named tensor, (3, channels): the least, greatest and mean values."""
    graph = model.graph
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = open_session(model.SerializeToString())
    del graph.output[-len(names) :]
    image = graph.input[0].name
    seen: dict[str, list[list[np.ndarray]]] = {name: [] for name in [image, *names]}
    for example in examples:
        for name, maps in zip(seen, [example, *session.run(names, {image: example})], strict=True):
            seen[name].append([reduce(maps, axis=(0, 2, 3)) for reduce in (np.min, np.max, np.mean)])
    stacked = {name: np.array(each).swapaxes(0, 1) for name, each in seen.items()}
    return {
        name: np.array([lows.min(0), highs.max(0), means.mean(0)])
        for name, (lows, highs, means) in stacked.items()
    }


def _serialise(graph: onnx.GraphProto) -> bytes:
    opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(RUNTIME, 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()
