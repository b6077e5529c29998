#!/usr/bin/env python3
"""Write the three sample models that the start screen offers. Needs onnx and numpy."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
from onnx import TensorProto, helper, numpy_helper

FOLDER = Path(__file__).resolve().parent.parent / "assets" / "samples"
Shape = Sequence[int | str | None]


class Net:
    """Collects nodes and seeded weights, named by module path as an exporter names them."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []
        self.random = np.random.default_rng(0)

    def constant(self, name: str, values: npt.NDArray[Any]) -> str:
        name = name.replace("/", ".")
        self.weights.append(numpy_helper.from_array(values, name))
        return name

    def weight(self, name: str, *shape: int) -> str:
        return self.constant(name, self.random.normal(0, 0.15, shape).astype(np.float32))

    def ints(self, name: str, *values: int) -> str:
        return self.constant(name, np.array(values, np.int64))

    def op(self, scope: str, op_type: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        name = f"{scope}/{op_type}"
        output = output or f"{name}_out"
        self.nodes.append(helper.make_node(op_type, inputs, [output], name, **attributes))
        return output

    def conv(self, scope: str, x: str, channels: tuple[int, int], kernel: int, stride: int = 1, group: int = 1) -> str:
        weight = self.weight(f"{scope}/weight", channels[1], channels[0] // group, kernel, kernel)
        bias = self.weight(f"{scope}/bias", channels[1])
        window = [kernel, kernel]
        pads = [kernel // 2] * 4
        return self.op(
            scope, "Conv", x, weight, bias, kernel_shape=window, strides=[stride] * 2, pads=pads, group=group
        )

    def conv_relu(self, scope: str, x: str, channels: tuple[int, int], kernel: int, stride: int = 1) -> str:
        return self.op(scope, "Relu", self.conv(scope, x, channels, kernel, stride))

    def linear(self, scope: str, x: str, features: tuple[int, int]) -> str:
        product = self.op(scope, "MatMul", x, self.weight(f"{scope}/weight", *features))
        return self.op(scope, "Add", product, self.weight(f"{scope}/bias", features[1]))

    def save(self, name: str, about: str, inputs: list[onnx.ValueInfoProto], output: onnx.ValueInfoProto) -> None:
        graph = helper.make_graph(self.nodes, name, inputs, [output], self.weights)
        opsets = [helper.make_opsetid("", 18)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8, producer_name="opscope", doc_string=about)
        onnx.checker.check_model(model)
        onnx.save(model, FOLDER / f"{name}.onnx")


def floats(name: str, shape: Shape) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


def squeeze_excite(net: Net, scope: str, x: str, channels: int) -> str:
    pooled = net.op(scope, "ReduceMean", x, net.ints(f"{scope}/axes", 2, 3), keepdims=1)
    narrow = net.conv_relu(f"{scope}/reduce", pooled, (channels, channels // 4), 1)
    gate = net.op(scope, "Sigmoid", net.conv(f"{scope}/expand", narrow, (channels // 4, channels), 1))
    return net.op(scope, "Mul", x, gate)


def healthy() -> None:
    net = Net()
    mean = net.constant("normalize/mean", np.array([0.485, 0.456, 0.406], np.float32).reshape(1, 3, 1, 1))
    x = net.conv_relu("stem", net.op("normalize", "Sub", "image", mean), (3, 16), 3, stride=2)
    for block in ("block1", "block2"):
        y = net.conv_relu(f"{block}/expand", x, (16, 32), 1)
        y = net.op(f"{block}/depthwise", "HardSwish", net.conv(f"{block}/depthwise", y, (32, 32), 3, group=32))
        y = squeeze_excite(net, f"{block}/se", y, 32)
        x = net.op(block, "Add", x, net.conv(f"{block}/project", y, (32, 16), 1))
    x = net.op("head", "Flatten", net.op("head", "GlobalAveragePool", x))
    x = net.op("head", "Gemm", x, net.weight("head/weight", 10, 16), net.weight("head/bias", 10), transB=1)
    net.op("head", "Softmax", x, axis=1, output="probabilities")
    about = "A small image classifier with squeeze-and-excite blocks. Its broadcasts and reductions are all intended."
    image = floats("image", ["batch", 3, "height", "width"])
    net.save("healthy", about, [image], floats("probabilities", ["batch", 10]))


def broadcast_fault() -> None:
    net = Net()
    fine = net.conv_relu("backbone/stage1", "image", (3, 8), 3, stride=2)
    fine = net.conv_relu("backbone/stage2", fine, (8, 16), 3, stride=2)
    coarse = net.conv_relu("backbone/stage3", fine, (16, 24), 3, stride=2)
    coarse = net.conv("neck/top", squeeze_excite(net, "backbone/se", coarse, 24), (24, 16), 1)
    scales = net.constant("neck/scales", np.array([1, 1, 2, 2], np.float32))
    # 100 rows halve to 50, 25 and 13, and 13 doubles to 26.
    upsampled = net.op("neck", "Resize", coarse, "", scales, mode="nearest")
    merged = net.op("neck", "Add", net.conv("neck/lateral", fine, (16, 16), 1), upsampled)
    x = net.conv("head/score", net.conv_relu("head/smooth", merged, (16, 8), 3), (8, 1), 1)
    net.op("head", "Sigmoid", x, output="text_map")
    about = "A text detector with a feature pyramid, exported at an image height that its strides do not divide."
    net.save("broadcast-fault", about, [floats("image", [1, 3, 100, 160])], floats("text_map", [1, 1, 25, 40]))


def reduce_axis_fault() -> None:
    net = Net()
    x = net.op("embedding", "Gather", net.weight("embedding/weight", 128, 24), "token_ids")
    query, key, value = (net.linear(f"attention/{part}", x, (24, 24)) for part in ("query", "key", "value"))
    scores = net.op("attention/scores", "MatMul", query, net.op("attention/key", "Transpose", key, perm=[0, 2, 1]))
    scores = net.op("attention/scores", "Mul", scores, net.constant("attention/scale", np.array(24**-0.5, np.float32)))
    context = net.op("attention", "MatMul", net.op("attention", "Softmax", scores, axis=-1), value)
    scale, bias = net.constant("norm/weight", np.ones(24, np.float32)), net.weight("norm/bias", 24)
    x = net.op("norm", "LayerNormalization", net.op("attention", "Add", x, context), scale, bias, axis=-1)
    # The author meant axis 1, the tokens.
    x = net.op("pool", "ReduceMean", x, net.ints("pool/axes", 0), keepdims=0)
    net.op("classifier", "Softmax", net.linear("classifier", x, (24, 3)), axis=-1, output="sentiment")
    about = "A sentence classifier that runs without an error, but pools over the batch instead of the tokens."
    tokens = helper.make_tensor_value_info("token_ids", TensorProto.INT64, ["batch", "tokens"])
    net.save("reduce-axis-fault", about, [tokens], floats("sentiment", [None, 3]))


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    healthy()
    broadcast_fault()
    reduce_axis_fault()
