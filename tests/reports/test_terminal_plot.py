"""Terminal plots put values where their axes say, and no values can break them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lac_core.reports.plots.axis import Axis
from lac_core.reports.plots.terminal_plot import Curve, Look, draw, heat_map, line_plot
from lac_core.reports.tables.formats import number


def rows_of(curves, width=46, height=12, look=None, **options):
    drawing = draw(curves, width, height, look or Look(), **options)
    return ["".join(part.text for part in row) for row in drawing.rows]


def inked(row):
    return [column for column, cell in enumerate(row) if "\u2800" < cell <= "\u28ff"]


@settings(max_examples=150, deadline=None)
@given(
    st.lists(st.tuples(st.floats(), st.floats(), st.floats()), max_size=6),
    st.booleans(),
    st.integers(16, 60),
    st.integers(4, 14),
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_floats_fill_exactly_the_size_asked_for(points, log, width, height):
    x, y, edge = np.array(points).reshape(-1, 3).T
    rows = rows_of([Curve(x, y, edge, y)], width, height, log=log, log_x=log)
    assert [len(row) for row in rows] == [width] * height
    assert ("?" in heat_map(y, x, [1.0], width, log=log).plain) == (~np.isfinite(y)).any()


def test_a_level_lies_on_the_row_of_its_tick():
    rows = rows_of([Curve([0, 9], [10, 10])], log=True, y_limits=(1, 1000))
    assert [row[:6] for row in rows if inked(row)] == ["   10┤"]


def test_one_spike_among_many_points_is_drawn_in_its_column():
    y = np.zeros(100_000)
    y[71_234] = 5
    curves = [Curve(np.arange(len(y)), y)]
    assert draw(curves, 46, 12, Look()).column_of(71_234) in inked(rows_of(curves)[0])


def test_a_point_far_outside_the_limits_is_held_at_the_frame():
    rows = rows_of([Curve([0, 1, 2], [1, 1e300, 1])], y_limits=(0, 4))
    assert inked(rows[0])


def test_a_band_covers_the_rows_between_its_edges():
    rows = rows_of([Curve([0, 1], [5, 5], [2, 2], [7, 7])], y_limits=(0, 10))
    assert [index for index, row in enumerate(rows) if "░" in row or inked(row)] == [3, 4, 5, 6, 7]


def test_without_colour_letters_tell_curves_apart():
    curves = [Curve([0, 1], [0, 0], label="[red]one"), Curve([0, 1], [1, 1], label="two")]
    lines = line_plot(curves, 40, 8, look=Look(monochrome=True)).plain.splitlines()
    assert "b" in lines[0] and "a" in lines[5]
    assert lines[-1] == "a [red]one  b two"


def test_threads_draw_what_one_thread_draws():
    def plot(power):
        return rows_of([Curve(np.arange(50), np.arange(50.0) ** power)])

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(plot, range(8))) == [plot(power) for power in range(8)]


@pytest.mark.parametrize(
    ("values", "log", "labels"),
    [
        ([1, 489], False, {"100", "200", "300", "400"}),
        ([0.0004, 1], True, {"0.001", "0.01", "0.1", "1"}),
        ([70, 90], True, {"70", "75", "80", "85", "90"}),
        ([0, 0], True, {"0", "0.5", "1"}),
    ],
)
def test_ticks_are_round_numbers(values, log, labels):
    assert set(Axis.around(values, log).ticks(5).values()) == labels


def test_short_numbers():
    values = (0.1 + 0.2, 50_000, -2e6, 1e-6, 2.5e20, -0.0)
    assert [number(v, 6, compact=True) for v in values] == [
        "0.3",
        "50k",
        "-2M",
        "1e-6",
        "2.5e20",
        "0",
    ]


def test_a_heat_map_has_its_first_row_at_the_bottom():
    text = heat_map([[0, 0], [0, 1]], [1, 2], [10, 20], 12, monochrome=True).plain
    assert text.splitlines()[:2] == ["   20┤···███", "   10┤······"]
