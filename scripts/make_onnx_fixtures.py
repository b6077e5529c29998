#!/usr/bin/env python3
"""Write the small ONNX files that tests/onnx reads. Needs onnx and onnxruntime."""

from pathlib import Path

import numpy as np
import onnx
import onnx.parser
from onnx import TensorProto, helper, numpy_helper

from runtime import make_feeds, run

FOLDER = Path(__file__).resolve().parent.parent / "tests" / "fixtures" / "onnx"
HEADER = '<ir_version: 10, opset_import: ["": 18, "local": 1, "ms": 1, "ml": 3]>'
DOMAINS = {"ms": "com.microsoft", "ml": "ai.onnx.ml"}


def parse(text: str) -> onnx.ModelProto:
    model = onnx.parser.parse_model(HEADER + text)
    for imported in model.opset_import:
        imported.domain = DOMAINS.get(imported.domain, imported.domain)
    for node in model.graph.node:
        node.domain = DOMAINS.get(node.domain, node.domain)
    return model


def save(name: str, model: onnx.ModelProto) -> None:
    (FOLDER / f"{name}.onnx").write_bytes(model.SerializeToString())


def observed(model: onnx.ModelProto) -> onnx.ModelProto:
    """Every tensor becomes an output, declared with the type and shape that onnxruntime gives it."""
    model.graph.output.extend(
        onnx.ValueInfoProto(name=name) for node in model.graph.node for name in node.output if name
    )
    results = run(model, make_feeds(model, {}))
    del model.graph.output[:]
    for name, value in results.items():
        code = helper.np_dtype_to_tensor_dtype(value.dtype)
        model.graph.output.append(helper.make_tensor_value_info(name, code, value.shape))
    return model


def storage() -> onnx.ModelProto:
    """Every way in which a weight can be stored."""
    model = parse("g (float[3] x) => (float[3] y) { y = Add(x, sparse) }")
    weights = model.graph.initializer
    for code in TensorProto.DataType.values():
        if code not in (TensorProto.UNDEFINED, TensorProto.STRING, TensorProto.COMPLEX64, TensorProto.COMPLEX128):
            dtype = helper.tensor_dtype_to_np_dtype(code)
            weights.append(numpy_helper.from_array(np.ones(5).astype(dtype), f"raw {dtype.name}"))
            weights.append(helper.make_tensor(f"listed {dtype.name}", code, [5], np.ones(5).astype(dtype)))
    weights.append(helper.make_tensor("long floats", TensorProto.FLOAT, [200], range(200)))
    weights.append(helper.make_tensor("long varints", TensorProto.INT32, [200], range(200)))
    values = helper.make_tensor("sparse", TensorProto.FLOAT, [2], [5, 7])
    indices = helper.make_tensor("", TensorProto.INT64, [2, 2], [0, 2, 1, 0])
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [2, 3]))
    return model


def external() -> None:
    model = parse(
        "g (float[n, 16] x) => (float[n, 4, 4] y) { a = MatMul(x, w1) b = MatMul(a, w2) y = Reshape(b, shape) }"
    )
    weights = {"shape": np.array([0, 4, 4]), "w1": np.full((16, 16), 1.5, "f"), "w2": np.full((16, 16), 2.5, "f")}
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in weights.items())
    (FOLDER / "external.onnx.data").unlink(missing_ok=True)
    onnx.save(
        model, FOLDER / "external.onnx", save_as_external_data=True, location="external.onnx.data", size_threshold=0
    )


def doubling_calls() -> onnx.ModelProto:
    """Forty functions, each of which calls the next twice."""
    header = '<domain: "local", opset_import: ["": 18, "local": 1]>'
    bodies = [
        f"{header} F{level} (x) => (y) {{ t = local.F{level + 1}(x) y = local.F{level + 1}(t) }}" for level in range(40)
    ]
    model = parse("g (float[2] x) => (float[2] y) { y = local.F0(x) }" + "\n".join(bodies))
    for function in model.functions[-4:]:
        function.node[0].doc_string = "." * 4000
    return model


def main() -> None:
    for source in FOLDER.glob("*.txt"):
        model = parse(source.read_text())
        save(source.stem, model if model.graph.output else observed(model))
    save("storage", storage())
    save("doubling-calls", doubling_calls())
    external()


if __name__ == "__main__":
    main()
