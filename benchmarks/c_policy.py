"""Time an exported 64-64 policy, compiled by gcc: python benchmarks/c_policy.py"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

from lac_core.controllers.trained import trained_policy
from lac_core.networks.c_source import c_source
from lac_core.networks.layers import Dense, Layer, Normalise, Relu, Silu, Tanh, perceptron, rebuilt
from lac_core.plants.spaces import ActionBox, Numbers
from lac_core.reports.tables.formats import Format, render

OBS, ACTIONS = 8, 3
OPTIONS = ("-O2", "-O3 -march=native")
# In a file of its own, so that no call is optimised away. Observations are random, so that no
# branch can be predicted. It prints the microseconds of a call in each round.
_DRIVER = f"""
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {{ ROWS = 4096, CALLS = 100000, ROUNDS = 9 }};
void lac_policy(const float *observation, float *action);
static float observations[ROWS][{OBS}];

int main(void)
{{
    float action[{ACTIONS}];
    for (int row = 0; row < ROWS; row++)
        for (int entry = 0; entry < {OBS}; entry++)
            observations[row][entry] = 4.0f * rand() / RAND_MAX - 2.0f;
    for (int round = 0; round < ROUNDS; round++) {{
        clock_t start = clock();
        for (int call = 0; call < CALLS; call++)
            lac_policy(observations[call % ROWS], action);
        printf("%f\\n", 1e6 * (clock() - start) / CLOCKS_PER_SEC / CALLS);
    }}
}}
"""


def source(activation: Layer) -> str:
    rng = np.random.default_rng(0)

    def drawn(layer: Layer) -> Layer:
        if not isinstance(layer, Dense):
            return layer
        weights = rng.normal(0, layer.inputs**-0.5, (layer.inputs + 1, layer.outputs))
        return Dense(weights[:-1], weights[-1])

    policy = trained_policy(
        Normalise(rng.normal(0, 0.1, OBS), rng.uniform(0.5, 2, OBS)),
        rebuilt(perceptron((OBS, 64, 64, 2 * ACTIONS), activation), drawn),
        [],
        Numbers([OBS]),
        ActionBox([ACTIONS], [0.0] * ACTIONS, [1.0] * ACTIONS),
        critics_see_env_units=False,
    )
    entries = policy.observations.entries("obs"), policy.actions.entries("action")
    return c_source(policy.network, *map(list, entries))


def microseconds(code: str, options: str) -> float:
    """The median round's processor time for one call."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "policy.c").write_text(code)
        Path(folder, "driver.c").write_text(_DRIVER)
        command = [
            "gcc",
            "-std=c99",
            *options.split(),
            "policy.c",
            "driver.c",
            "-lm",
            "-o",
            "timed",
        ]
        subprocess.run(command, cwd=folder, check=True)
        rounds = subprocess.check_output([Path(folder, "timed")], text=True).split()
    return float(np.median([float(time) for time in rounds]))


if __name__ == "__main__":
    rows = [
        {"activation": type(activation).__name__}
        | {f"µs, {options}": microseconds(source(activation), options) for options in OPTIONS}
        for activation in (Relu(), Silu(), Tanh())
    ]
    print(render(rows, Format.TEXT), end="")
