"""A network as an ONNX model. Importing this needs the onnx extra."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnxruntime
from onnx import NodeProto, TensorProto, checker, helper, numpy_helper

from lac_core.networks import layers
from lac_core.networks.evaluate import at_target
from lac_core.networks.layers import Floats, Layer, Network, rule_for

# Old enough for the runtimes that embedded boards ship.
_OPSET, _IR_VERSION = 13, 7


def onnx_model(network: Network, inputs: Sequence[str], outputs: Sequence[str]) -> bytes:
    """From `observation` to `action`, both float32 [batch, entry], whose entries are as listed."""
    graph = _Graph()
    result = graph.add_network(network, "observation")
    graph.nodes.append(helper.make_node("Identity", [result], ["action"]))

    def port(name: str, entries: Sequence[str]) -> list[Any]:
        return [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", len(entries)])]

    ports = port("observation", inputs), port("action", outputs)
    model = helper.make_model(
        helper.make_graph(graph.nodes, "policy", *ports, graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="lac",
    )
    layout = {"observation": json.dumps(inputs), "action": json.dumps(outputs)}
    helper.set_model_props(model, layout)
    checker.check_model(model, full_check=True)
    content: bytes = model.SerializeToString()
    return content


def onnx_session(model: bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def onnx_runner(model: bytes) -> Callable[[Floats], Floats]:
    session = onnx_session(model)
    return lambda obs: session.run(None, {"observation": obs})[0]


class _Graph:
    """Values are known by name."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def add_network(self, network: Network, x: str) -> str:
        for layer in network:
            x = rule_for(layer, _RULES, "ONNX")(self, layer, x)
        return x

    def add(self, operation: str, *operands: str | Floats, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in operands]
        result = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operation, names, [result], **attributes))
        return result

    def branches(self, layer: layers.Branching, x: str) -> list[str]:
        return [self.add_network(branch, x) for branch in layer.branches]

    def _constant(self, array: Floats) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(array, np.float32), name))
        return name


def _normalise(graph: _Graph, layer: layers.Normalise, x: str) -> str:
    return graph.add("Div", graph.add("Sub", x, layer.offset), layer.scale)


def _stretch(graph: _Graph, layer: layers.Stretch, x: str) -> str:
    above_low = graph.add("Mul", graph.add("Add", x, np.ones(1)), layer.half_range)
    return graph.add("Add", above_low, layer.low)


def _clip(graph: _Graph, layer: layers.Clip, x: str) -> str:
    # ONNX's own Clip takes one pair of limits for all entries.
    low, high = layer.float32_limits
    return graph.add("Min", graph.add("Max", x, low), high)


def _anchored(graph: _Graph, layer: layers.Anchored, x: str) -> str:
    return graph.add("Sub", graph.add_network(layer.inner, x), at_target(layer, np.float64))


_RULES: dict[type[Layer], Callable[[_Graph, Any, str], str]] = {
    layers.Dense: lambda graph, layer, x: graph.add("Gemm", x, layer.weights, layer.biases),
    layers.Relu: lambda graph, layer, x: graph.add("Relu", x),
    layers.Tanh: lambda graph, layer, x: graph.add("Tanh", x),
    layers.Silu: lambda graph, layer, x: graph.add("Mul", x, graph.add("Sigmoid", x)),
    layers.Normalise: _normalise,
    layers.Shift: lambda graph, layer, x: graph.add("Add", x, layer.offset),
    layers.Stretch: _stretch,
    layers.Clip: _clip,
    layers.SumOfSquares: lambda graph, layer, x: graph.add("ReduceSumSquare", x, axes=[1]),
    layers.Anchored: _anchored,
    layers.Sum: lambda graph, layer, x: graph.add("Sum", *graph.branches(layer, x)),
    layers.Largest: lambda graph, layer, x: graph.add("Max", *graph.branches(layer, x)),
    layers.Join: lambda graph, layer, x: graph.add("Concat", *graph.branches(layer, x), axis=1),
}
