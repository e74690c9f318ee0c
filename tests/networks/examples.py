"""Networks that between them hold every type of layer, each with its meaning in plain torch."""

import numpy as np
import torch
from torch.nn.functional import relu, silu

from lac_core.networks import layers
from lac_core.networks.layers import Anchored, Dense, Relu, Silu, Sum, SumOfSquares, Tanh

INPUTS = 5
_rng = np.random.default_rng(0)


def vector(size):
    return np.float32(_rng.uniform(-1, 1, size))


def dense(inputs, outputs):
    return Dense(vector((inputs, outputs)) / np.float32(inputs**0.5), vector(outputs))


TARGET, OFFSET, SCALE, TRIM = vector(INPUTS), vector(INPUTS), 2 + vector(INPUTS), vector(2)
LOW, HIGH = np.array([-0.1, 2.0]), np.array([0.1, 5.3])


def _tensor(array):
    return torch.tensor(array, dtype=torch.float64)


def _beside(f, x):
    def hidden(x):
        return f[2](torch.tanh(f[1](x)))

    return f[0](x) + hidden(x) - hidden(_tensor(TARGET))


def _distance(f, x):
    def features(x):
        return f[1](silu(f[0](x)))

    return (features(x) - features(_tensor(TARGET))).square().sum(-1, keepdim=True)


def _controller(f, x):
    unit = torch.tanh(_beside(f, (x - _tensor(OFFSET)) / _tensor(SCALE)) + _tensor(TRIM))
    return _tensor((HIGH + LOW) / 2) + _tensor((HIGH - LOW) / 2) * unit


def _twins(f, x):
    both = torch.cat([x, torch.tanh(f[0](x))], -1)
    return torch.maximum(f[1](both), f[2](both))


def _beside_layers():
    hidden = Anchored((dense(INPUTS, 16), Tanh(), dense(16, 2)), TARGET)
    return Sum(((dense(INPUTS, 2),), (hidden,)))


#: Each is a network, and a function of its dense layers `f` and rows `x`.
TRAINABLE = {
    "activations": (
        (dense(INPUTS, 37), Relu(), dense(37, 32), Tanh(), dense(32, 9), Silu(), dense(9, 3)),
        lambda f, x: f[3](silu(f[2](torch.tanh(f[1](relu(f[0](x))))))),
    ),
    "activations in a row": (
        (Silu(), dense(INPUTS, 7), Tanh(), Tanh(), Relu(), Silu()),
        lambda f, x: silu(relu(torch.tanh(torch.tanh(f[0](silu(x)))))),
    ),
    "a linear path": ((_beside_layers(),), _beside),
    "a skip": (
        (dense(INPUTS, 6), Sum(((Relu(), dense(6, 6)), ())), dense(6, 1)),
        lambda f, x: f[2](f[0](x) + f[1](relu(f[0](x)))),
    ),
    "a distance from the target": (
        (Anchored((dense(INPUTS, 33), Silu(), dense(33, 4)), TARGET), SumOfSquares()),
        _distance,
    ),
}
EXAMPLES = TRAINABLE | {
    "a whole controller": (
        (
            layers.Normalise(OFFSET, SCALE),
            _beside_layers(),
            layers.Shift(TRIM),
            Tanh(),
            *layers.into_box(LOW, HIGH),
        ),
        _controller,
    ),
    "clipping": (
        (dense(INPUTS, 2), layers.Clip(LOW, HIGH)),
        lambda f, x: f[0](x).clamp(_tensor(LOW), _tensor(HIGH)),
    ),
    "twins": (
        (
            layers.Join(((), (dense(INPUTS, 2), Tanh()))),
            layers.Largest(((dense(INPUTS + 2, 3),), (dense(INPUTS + 2, 3),))),
        ),
        _twins,
    ),
}


def linear_maps(network):
    """The network's dense layers, as torch's own in double precision."""
    maps = []
    for layer in layers.dense_layers(network):
        maps.append(torch.nn.Linear(layer.inputs, layer.outputs, dtype=torch.float64))
        maps[-1].load_state_dict(
            {"weight": _tensor(layer.weights.T), "bias": _tensor(layer.biases)}
        )
    return maps


def expected(name, rows):
    network, meaning = EXAMPLES[name]
    return meaning(linear_maps(network), _tensor(rows)).detach().numpy()
