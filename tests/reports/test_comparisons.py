from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from lac_core.config.plan import make_plan
from lac_core.errors import UsageError
from lac_core.plants.profile import PlantProfile
from lac_core.plants.project.manifest import Manifest, PlantFile
from lac_core.plants.spaces import ActionBox, Numbers
from lac_core.reports.statistics.summary import Result
from lac_core.reports.tables.formats import Format
from lac_core.reports.tables.layout import render_table
from lac_core.reports.tables.request import TableRequest
from lac_core.store.run import Run
from lac_core.store.status import State

PLANT = PlantProfile(Numbers([8]), ActionBox([3], [0] * 3, [1] * 3), 400, True, 0, 0, False)


def seeds(preset, costs, multiplier=1.0, **changes):
    """Each of `costs` is a seed's series of 30 epochs, or its level."""
    settings = make_plan(preset, changes).conditions[0].settings.in_use()
    origin = {"versions": {"mujoco": "4.2.0"}}
    return [
        Result(
            Run(Path(), preset, "", repr(settings), seed, settings, PLANT, origin, Manifest()),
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


def altered(results, series=None, **changes):
    return [
        replace(each, run=replace(each.run, **changes), series=each.series | (series or {}))
        for each in results
    ]


def with_files(results, late=False, **digests):
    files = {name: PlantFile(digest, late=late) for name, digest in digests.items()}
    return altered(results, manifest=Manifest(files=files))


def against_sac(results):
    return [
        row for row in TableRequest(baseline={"algo": "sac"}).rows(results) if not row["baseline"]
    ]


SAC, LAC = seeds("grn-sac", [50, 60, 70]), seeds("grn-alpha0.2", [10, 12, 17])


@pytest.mark.parametrize(
    "results",
    [
        with_files(SAC, k="old") + with_files(LAC, k="new"),
        with_files(SAC, late=True, k="old") + with_files(LAC, late=True, k="new"),
        with_files(SAC, k="old") + with_files(LAC, k="old", override="new"),
        SAC + altered(LAC, plant=replace(PLANT, revision=2)),
        SAC + seeds("grn-alpha0.2", [10, 12, 17], env_kwargs={"noise": 0.1}),
        SAC + seeds("grn-alpha0.2", [10, 12, 17], max_episode_steps=40),
        SAC + altered(LAC, experiment="grn-tune-0a1b2c"),
    ],
)
def test_different_plants_are_not_tested_against_each_other(results):
    (row,) = against_sac(results)
    assert (row["difference"], row["p"]) == (None, None) and "no baseline" in row["not_compared"]


def test_a_file_that_only_some_runs_came_to_read_is_no_difference():
    (row,) = against_sac(SAC + with_files(LAC[:1], late=True, rare="a") + LAC[1:])
    assert (row["seeds"], row["difference"]) == (3, -47)


def test_seeds_that_read_different_files_or_belong_to_a_search_are_not_pooled():
    mixed = with_files(LAC[:2], late=True, k="old") + with_files(LAC[2:], late=True, k="new")
    assert sorted(row["seeds"] for row in TableRequest().rows(mixed)) == [1, 2]
    searched = altered(LAC[:2], experiment="grn-tune-0a1b2c") + LAC[2:]
    rows = TableRequest().rows(searched)
    assert {row["search"]: row["seeds"] for row in rows} == {None: 1, "grn-tune-0a1b2c": 2}


def test_failures_are_charged_in_a_comparison_or_there_is_no_verdict():
    last_two = np.arange(30) >= 28
    failing = {"test_failures": 10.0 * last_two}
    priced = failing | {"test_failure_charge": 500.0 * last_two}
    (row,) = against_sac(SAC + altered(LAC, priced))
    assert (row["cost_mean"], row["charged_mean"], row["difference"]) == (13, 113, 53)
    assert row["converged"] == "0 of 3" and against_sac(SAC + LAC)[0]["converged"] == "3 of 3"

    (row,) = against_sac(SAC + altered(LAC, failing))
    assert (row["difference"], row["p"], row["charged_mean"]) == (None, None, np.inf)
    (row,) = against_sac([*SAC, *LAC[:2], replace(LAC[2], state=State.FAILED)])
    assert (row["difference"], row["not_compared"]) == (None, "the cheaper lost more runs")
