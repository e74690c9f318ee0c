"""A policy as one ONNX file, from raw observations to actions in environment units."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from lac_core.controllers.policy import Actor, Floats, Policy
from lac_core.errors import LacError, require_extra
from lac_core.reports.outputs import check_free, new_file
from lac_core.store.policy import load_policy

CHECKED_OBSERVATIONS = 1000
#: As a share of each action's range.
TOLERANCE = 1e-5
# Old enough for the runtimes that embedded boards ship.
_OPSET, _IR_VERSION = 13, 7


def export(run: str | os.PathLike[str], onnx: str | os.PathLike[str], force: bool = False) -> float:
    """Write the file, and return the largest gap to the policy as a share of the action range."""
    path = Path(onnx)
    check_free(path, force)
    policy = load_policy(run)
    require_extra("onnx", "onnx", "onnxruntime")
    model = _model(policy)
    gap = _largest_gap(model, policy)
    if not gap <= TOLERANCE:
        raise LacError(
            f"The ONNX model differs from the policy by {gap:.2g} of the action range, more than "
            f"{TOLERANCE:g}, so it was not written. The policy may have diverged: see `lac eval`."
        )
    with new_file(path, force) as file:
        file.write(model)
    return gap


def _operations(actor: Actor) -> list[tuple[str, list[Floats]]]:
    """Each takes the result of the one before, and its constants. The order is `Actor`'s own."""
    low, high = actor.action_low, actor.action_high
    *hidden, (weights, biases) = actor.network
    steps = [("Sub", [actor.obs_offset.ravel()]), ("Div", [actor.obs_scale.ravel()])]
    for layer in hidden:
        steps += [("Gemm", [layer[0], layer[1].ravel()]), ("Relu", [])]
    # The rest of the last layer is log σ, which a deterministic action does not need.
    steps += [("Gemm", [weights[:, : len(low)], biases.ravel()[: len(low)]]), ("Tanh", [])]
    steps += [("Add", [np.ones(1)]), ("Mul", [(high - low) / 2]), ("Add", [low])]
    return [*steps, ("Min", [high]), ("Max", [low])]


def _model(policy: Policy) -> bytes:
    from onnx import TensorProto, checker, helper, numpy_helper

    actor, nodes, constants = policy.actor, [], []
    operations = _operations(actor)
    names = ["observation", *(f"value{i}" for i in range(1, len(operations))), "action"]
    for index, (operation, arrays) in enumerate(operations):
        own = [
            numpy_helper.from_array(np.asarray(array, np.float32), f"constant{index}_{position}")
            for position, array in enumerate(arrays)
        ]
        constants += own
        inputs = [names[index], *(constant.name for constant in own)]
        nodes.append(helper.make_node(operation, inputs, [names[index + 1]]))

    def port(name: str, size: int) -> list[Any]:
        return [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", size])]

    ports = port("observation", actor.obs_offset.size), port("action", actor.action_low.size)
    model = helper.make_model(
        helper.make_graph(nodes, "policy", *ports, constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="lac",
    )
    if keys := policy.obs_keys:
        order = ", ".join(f"{key} ({size})" for key, size in keys.items())
        helper.set_model_props(model, {"observation": order})
    checker.check_model(model, full_check=True)
    content: bytes = model.SerializeToString()
    return content


def _largest_gap(model: bytes, policy: Policy) -> float:
    import onnxruntime

    actor, options = policy.actor, onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    # At sizes from a hundredth of the policy's own scale to three times it, so that actions
    # are tried both saturated and not.
    sizes = np.geomspace(0.01, 3, CHECKED_OBSERVATIONS)[:, None]
    draws = np.random.default_rng(0).standard_normal((len(sizes), actor.obs_offset.size))
    obs = (actor.obs_offset + actor.obs_scale * sizes * draws).astype(np.float32)
    exported = session.run(None, {"observation": obs})[0]
    gaps = np.abs(exported - policy(obs).reshape(exported.shape))
    return float((gaps / (actor.action_high - actor.action_low).clip(1e-30)).max())
