from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from lac_core.config.plan import make_plan
from lac_core.errors import UsageError
from lac_core.plants.profile import PlantProfile
from lac_core.plants.spaces import ActionBox, Numbers
from lac_core.reports.statistics.summary import Result
from lac_core.reports.tables.formats import Format
from lac_core.reports.tables.layout import render_table
from lac_core.reports.tables.request import TableRequest
from lac_core.store.run import Run
from lac_core.store.status import State

PLANT = PlantProfile(Numbers([8]), ActionBox([3], [0] * 3, [1] * 3), 400, True, {}, 0, 0, False)


def seeds(preset, costs, multiplier=1.0, **changes):
    """Each of `costs` is a seed's series of 30 epochs, or its level."""
    settings = make_plan(preset, changes).conditions[0].settings.in_use()
    origin = {"versions": {"mujoco": "4.2.0"}}
    return [
        Result(
            Run(Path(), preset, "", repr(settings), seed, settings, PLANT, origin),
            State.DONE,
            {"test_cost": np.zeros(30) + cost, "lambda": np.zeros(30) + multiplier},
        )
        for seed, cost in enumerate(costs)
    ]


def test_each_environment_is_compared_with_its_own_baseline():
    results = seeds("grn-sac", [50, 60, 70]) + seeds("grn-alpha0.2", [10, 12, 17])
    results += seeds("grn-alpha1.0", [55]) + seeds("fetch-sac", [5, 6])
    results += seeds("fetch-alpha1.0", [1, 4])
    rows = TableRequest(baseline={"algo": "sac"}).rows(results)
    assert [(row["baseline"], row["difference"]) for row in rows] == [
        (False, -3),
        (True, None),
        (False, -47),
        (False, -5),
        (True, None),
    ]
    fetch, _, grn, alone, _ = rows
    test = stats.ttest_ind([10, 12, 17], [50, 60, 70], equal_var=False)
    assert (grn["difference_low"], grn["difference_high"]) == pytest.approx(
        test.confidence_interval()
    )
    assert (grn["p"], grn["p_holm"]) == pytest.approx((test.pvalue, 2 * test.pvalue))
    assert fetch["p_holm"] == fetch["p"]

    def power(seeds):
        """Of Welch's test, at the observed spreads, for an effect of 10 % of 60."""
        a, b = np.random.default_rng(0).normal(size=(2, seeds, 100_000))
        return np.mean(stats.ttest_ind(13**0.5 * a + 6, 10 * b, equal_var=False).pvalue < 0.05)

    assert power(grn["seeds_needed"] - 1) < 0.8 <= power(grn["seeds_needed"])
    assert alone["p"] is alone["cost_low"] is alone["difference_low"] is None
    assert "seeds to see 10 %" in render_table(rows, Format.TEXT, 10)


@pytest.mark.parametrize(
    ("baseline", "outcome"),
    [
        ({"critic": "64,64,16"}, 1),
        ({"critic": (256, 256, 16), "alpha3": "1"}, 2),
        ({"alpha3": "1.0"}, "matches 2 conditions"),
        ({"algo": "sac"}, "matches 0 conditions"),
        ({"alpha3": "0,2"}, "decimal comma"),
        ({"tau": "1"}, "by algo, alpha3, critic"),
    ],
)
def test_naming_the_baseline(baseline, outcome):
    results = seeds("grn-alpha1.0", [1], critic=[64, 64, 16]) + seeds("grn-alpha1.0", [2])
    results += seeds("grn-alpha0.2", [3])
    request = TableRequest(baseline=baseline)
    if isinstance(outcome, str):
        with pytest.raises(UsageError, match=outcome):
            request.rows(results)
    else:
        assert [row["cost_mean"] for row in request.rows(results) if row["baseline"]] == [outcome]


@pytest.mark.parametrize(
    ("costs", "multiplier", "verdicts"),
    [
        ([110, 125, 130], 0.999, ("consistent", "consistent")),
        ([80, 81, 82], 0.9, ("better", "lower")),
        ([180, 181, 182], 1.0, ("worse", "consistent")),
        ([120], 1.0, ("too few seeds", "too few seeds")),
    ],
)
def test_verdicts_beside_the_thesis(costs, multiplier, verdicts):
    (row,) = TableRequest(vs_thesis=True).rows(seeds("grn-alpha1.0", costs, multiplier))
    assert (row["thesis_table"], row["thesis_cost_mean"], row["thesis_cost_sd"]) == (
        "E.8",
        120.49,
        11.29,
    )
    assert (row["vs_thesis"], row["lambda_vs_thesis"]) == verdicts


def test_only_the_thesis_settings_are_compared_and_over_its_window():
    ramp = np.arange(30.0)
    results = seeds("cartpole-alpha0.2", [ramp, ramp], ramp)
    results += seeds("cartpole-alpha0.2", [ramp, ramp], ramp, epochs=500)
    same, other = TableRequest(vs_thesis=True).rows(results)
    assert (same["last"], same["cost_mean"], same["lambda_mean"]) == (25, 17, 24.5)
    assert (other["last"], other["cost_mean"], other["vs_thesis"]) == (10, 24.5, None)


def test_a_table_that_mixes_simulator_versions_says_so():
    old, new = seeds("fetch-sac", [1, 2])
    assert "simulator" not in TableRequest().rows([old, new])[0]
    new = replace(new, run=replace(new.run, provenance={"versions": {"mujoco": "4.3.0"}}))
    assert TableRequest().rows([old, new])[0]["simulator"] == "mujoco 4.2.0; mujoco 4.3.0"
