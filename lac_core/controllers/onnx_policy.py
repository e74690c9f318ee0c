"""An imported ONNX model, whose first output is the action. It is data, and holds no code."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lac_core.controllers.imported import Imported
from lac_core.controllers.policy import Floats, as_actions
from lac_core.errors import UsageError, require_extra
from lac_core.plants.flat_rows import flat_rows
from lac_core.plants.profile import PlantProfile
from lac_core.plants.project.scope import Scope
from lac_core.plants.spaces import Space

if TYPE_CHECKING:
    from onnx import ModelProto

_DTYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(float16)": np.float16}
_PASSING_ON = ("Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Cast")


@dataclass(frozen=True, eq=False)
class OnnxPolicy(Imported):
    observations: Space

    def __call__(self, obs: Any) -> Floats:
        """As a `Policy`: for one of the plant's observations, or a batch."""
        rows = flat_rows(self.observations, obs)
        actions = self.act(rows.reshape(-1, rows.shape[-1]))
        return as_actions(actions.reshape(*rows.shape[:-1], -1), self.actions)


def onnx_policy(settings: Mapping[str, Any], profile: PlantProfile, scope: Scope) -> OnnxPolicy:
    require_extra("onnx", "onnx", "onnxruntime")
    path, units = Path(settings["controller"]), settings["controller_actions"]
    model = _read(path, scope)
    runner = _Runner(path.name, model, profile.obs_size)
    low, high = profile.actions.limits()
    if units == "auto" and _ends_in_tanh(model) and not ((low == -1) & (high == 1)).all():
        raise UsageError(
            f"{path.name} ends in tanh, so it acts within [−1, 1], and the plant's limits are "
            f"{low.tolist()} to {high.tolist()}. Add --set controller_actions=unit to stretch its "
            "actions to those, as Stable-Baselines3 does, or controller_actions=env to leave them."
        )
    return OnnxPolicy(path.name, runner, profile.actions, units == "unit", profile.observations)


def _read(path: Path, scope: Scope) -> ModelProto:
    """With the weights that it keeps in files beside it. All these join the scope's manifest."""
    import onnx
    from google.protobuf.message import DecodeError
    from onnx.external_data_helper import ExternalDataInfo, uses_external_data

    def content(file: Path) -> bytes:
        scope.files.keep(file)
        if scope.manifest.name(file) not in scope.manifest.files:
            raise UsageError(f"Cannot read {file}: there is no such file. Check the path.")
        return (scope.files.copy_of(file) or file).read_bytes()

    try:
        model = onnx.load_model_from_string(content(path))
    except DecodeError:
        raise UsageError(
            f"{path.name} is no ONNX model, or it is damaged. Export it again."
        ) from None
    for tensor in filter(uses_external_data, model.graph.initializer):
        place = ExternalDataInfo(tensor)
        if Path(place.location).name != place.location:
            raise UsageError(f"{path.name} keeps weights in another folder. Export it as one file.")
        tensor.raw_data = content(path.parent / place.location)[place.offset or 0 :][: place.length]
        tensor.data_location = onnx.TensorProto.DEFAULT
        del tensor.external_data[:]
    return model


def _ends_in_tanh(model: ModelProto) -> bool:
    makers = {name: node for node in model.graph.node for name in node.output}
    node = makers.get(model.graph.output[0].name)
    while node and node.op_type in _PASSING_ON:
        node = makers.get(node.input[0])
    return node is not None and node.op_type == "Tanh"


class _Runner:
    """Takes a batch of any size, whatever batch the model was exported with."""

    def __init__(self, name: str, model: ModelProto, obs_size: int) -> None:
        from lac_core.networks.onnx_model import onnx_session

        self._name = name
        try:
            self._session = onnx_session(model.SerializeToString())
        # onnxruntime's errors have no base of their own.
        except Exception as error:
            raise UsageError(f"Cannot load {name}: {error!s:.300} Export it again.") from None
        inputs = self._session.get_inputs()
        if len(inputs) != 1 or inputs[0].type not in _DTYPES:
            listed = ", ".join(f"{each.name!r} ({each.type})" for each in inputs) or "none"
            raise UsageError(
                f"{name} must have one input, the flat observation as real numbers, and it has: "
                f"{listed}. Wrap it in a module that takes one, or import a function."
            )
        self._input, self._output = inputs[0], self._session.get_outputs()[0].name
        shape: list[Any] = self._input.shape
        #: The shape of one observation, and the size of a batch if that is fixed.
        self._row = shape[1:] or shape
        self._batch: int | str | None = shape[0] if len(shape) > 1 else 1
        if not all(isinstance(size, int) for size in self._row):
            self._row = [obs_size]
        if np.prod(self._row) != obs_size:
            raise UsageError(
                f"{name} takes {self._input.name!r} of shape {shape}, and the plant's observation "
                f"has {obs_size} entries. Check env, or export the policy of this plant."
            )

    def __call__(self, obs: Floats) -> Floats:
        size = self._batch if isinstance(self._batch, int) else len(obs)
        parts = [obs[first : first + size] for first in range(0, len(obs), size)]
        return np.concatenate([self._run(part, size) for part in parts])[: len(obs)]

    def _run(self, obs: Floats, size: int) -> Floats:
        batch: Floats = np.resize(obs, (size, *self._row)).astype(_DTYPES[self._input.type])
        given = batch if len(self._input.shape) > 1 else batch[0]
        try:
            (actions,) = self._session.run([self._output], {self._input.name: given})
            return np.reshape(actions, (size, -1))
        except Exception as error:
            raise UsageError(f"{self._name} failed on an observation: {error!s:.300}") from None
