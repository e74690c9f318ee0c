"""Every backend gives each layer the meaning that plain torch gives it."""

import json
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lac_core import UsageError
from lac_core.networks import layers
from lac_core.networks.c_source import c_source
from lac_core.networks.evaluate import RULES, evaluate
from lac_core.networks.onnx_model import onnx_model, onnx_runner
from lac_core.networks.storage import from_data, to_data
from networks.examples import EXAMPLES, HIGH, INPUTS, LOW, TARGET, dense, expected
from support.compiled import compiled, needs_compiler

# Some rows are large enough to saturate tanh, and to overflow SiLU's exponential.
SIZES = np.geomspace(0.01, 1000, 200)[:, None]
ROWS = np.float32(SIZES * np.random.default_rng(1).standard_normal((len(SIZES), INPUTS)))
pytestmark = pytest.mark.filterwarnings("error")


def in_numpy(network, outputs, folder):
    return lambda rows: evaluate(network, rows)


def stored(network, outputs, folder):
    arrays = {}
    text = json.dumps(to_data(network, arrays))
    return in_numpy(from_data(json.loads(text), arrays), outputs, folder)


def in_onnx(network, outputs, folder):
    return onnx_runner(onnx_model(network, ["x"] * INPUTS, ["y"] * outputs))


def in_c(network, outputs, folder):
    (folder / "network.c").write_text(c_source(network, ["x"] * INPUTS, ["y"] * outputs))
    return compiled(folder / "network.c", outputs)


BACKENDS = [in_numpy, stored, in_onnx, pytest.param(in_c, marks=needs_compiler)]


def test_the_examples_hold_every_type_of_layer():
    used = {type(layer) for network, _ in EXAMPLES.values() for layer in layers.walk(network)}
    declared = {*layers.Layer.__subclasses__(), *layers.Branching.__subclasses__()}
    assert used == set(RULES) == declared - {layers.Branching}


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", EXAMPLES)
def test_a_backend_agrees_with_torch(name, backend, tmp_path):
    right = expected(name, ROWS)
    result = backend(EXAMPLES[name][0], right.shape[1], tmp_path)(ROWS)
    assert result.dtype == np.float32
    assert (abs(result - right) <= 2e-6 * np.maximum(SIZES, 1) + 2e-6 * abs(right)).all()


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", ["clipping", "a whole controller"])
def test_a_saturated_result_stays_within_limits_that_float32_cannot_hold(name, backend, tmp_path):
    result = backend(EXAMPLES[name][0], 2, tmp_path)(ROWS).astype(float)
    assert (result >= LOW).all() and (result <= HIGH).all()
    np.testing.assert_allclose([result.min(0), result.max(0)], [LOW, HIGH], rtol=2e-7)


@pytest.mark.parametrize("name", EXAMPLES)
def test_rows_of_float64_are_computed_in_float64(name):
    rows = ROWS[:100].astype(float)
    # A box's middle and range are stored in float32.
    tolerance = 1e-7 if name == "a whole controller" else 1e-13
    result = evaluate(EXAMPLES[name][0], rows)
    np.testing.assert_allclose(result, expected(name, rows), tolerance, tolerance)


def test_an_anchored_network_is_zero_at_its_target():
    network, _ = EXAMPLES["a distance from the target"]
    assert evaluate(network, TARGET.astype(float)) == 0 < evaluate(network, TARGET + 1e-3)


def test_shared_arrays_are_stored_once():
    layer, arrays = dense(2, 2), {}
    to_data((layer, layers.Join(((), (layer,)))), arrays)
    assert len(arrays) == 2


@given(st.floats(-1e4, 1e4), st.floats(0, 1e4), st.sampled_from([np.float16, np.float32]))
def test_limits_are_rounded_inwards_and_no_further(low, width, dtype):
    low, high = np.array([low]), np.array([low + width])
    inner_low, inner_high = layers.rounded_inwards(low, high, dtype)
    assert inner_low.dtype == dtype and inner_low <= inner_high
    if width > 2 * np.spacing(dtype(abs(low[0]) + width)):
        assert np.nextafter(inner_low, -np.inf) < low <= inner_low
        assert inner_high <= high < np.nextafter(inner_high, np.inf)


@needs_compiler
def test_c_passes_a_nan_on_as_numpy_does(tmp_path):
    for name in ("activations", "clipping", "twins"):
        (folder := tmp_path / name).mkdir()
        act = in_c(EXAMPLES[name][0], 2, folder)
        assert np.isnan(act(np.full((1, INPUTS), np.nan))).all()


@needs_compiler
def test_no_name_can_end_the_comment(tmp_path):
    names = ["*/ int x = ; /*", "a *\\\n/ b", "trigraph *??/", "ends in \\", "θ\x00\u202e{body}*"]
    source = c_source((dense(INPUTS, 2),), names, ["/ next", "/*/"])
    (tmp_path / "names.c").write_text(source, encoding="ascii")
    compiled(tmp_path / "names.c", 2)
    assert source[source.index("*/") :].startswith("*/\n\n#include <math.h>\n")
    assert "int x = ;" in source


def test_c_needs_only_math_and_keeps_no_state():
    source = c_source(EXAMPLES["a whole controller"][0], ["x"] * INPUTS, ["y"] * 2)
    code = re.sub(r"/\*.*?\*/", "", source, flags=re.DOTALL)
    assert re.findall("#.*", code) == ["#include <math.h>"]
    assert set(re.findall(r"(\w+)\(", code)) == {"lac_policy", "expf"}
    assert set(re.findall(r"static \w+", code)) == {"static const"}


def test_c_refuses_weights_that_are_not_finite():
    layer = layers.Dense(np.array([[1e300]]), np.zeros(1))
    with pytest.raises(UsageError, match="weights are not all finite"):
        c_source((layer,), ["x"], ["y"])
