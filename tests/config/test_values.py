import pytest
from hypothesis import given
from hypothesis import strategies as st

from lac_core.config.plan import make_plan
from lac_core.config.schema import Settings
from lac_core.config.values import parse_seeds
from lac_core.errors import UsageError


def swept(key, text):
    plan = make_plan("grn-fast", sweep={key: text})
    return [getattr(condition.settings, key) for condition in plan.conditions]


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("epochs", "1e2", 100),
        ("epochs", "1_000", 1000),
        ("alpha3", ".5", 0.5),
        ("algo", " SAC ", "sac"),
        ("cost_transform", "none", "none"),
        ("horizon", "Inf", "inf"),
        ("actor", "64, 32", (64, 32)),
        ("actor", "(64,)", (64,)),
        ("keep_buffer", "True", True),
        ("target_entropy", "−3", -3),
    ],
)
def test_values_as_people_type_them(key, text, value):
    assert getattr(make_plan("grn-fast", {key: text}).conditions[0].settings, key) == value


@pytest.mark.parametrize(
    ("key", "text", "values"),
    [
        ("alpha3", "0.1:1.5:0.1", [tenths / 10 for tenths in range(1, 16)]),
        ("alpha3", "1:0.5:-0.25,2.0", [1, 0.75, 0.5, 2]),
        ("alpha3", "[0, 2]", [0, 2]),
        ("horizon", "2,5,inf", [2, 5, "inf"]),
        ("cost_transform", "none,sqrt", ["none", "sqrt"]),
        ("epochs", "1:3", [1, 2, 3]),
        ("actor", "[8,8],[16]", [(8, 8), (16,)]),
    ],
)
def test_sweeps(key, text, values):
    assert swept(key, text) == values


@given(st.integers(0, 500), st.integers(1, 40), st.integers(1, 12))
def test_a_range_ends_on_its_stop_exactly(start, step, count):
    hundredths = [start + step * index for index in range(count + 1)]
    text = f"{start / 100}:{hundredths[-1] / 100}:{step / 100}"
    assert swept("alpha3", text) == [value / 100 for value in hundredths]


@pytest.mark.parametrize("text", ["0,2", "1,5", "0,1,0,5"])
def test_a_decimal_comma_is_never_a_list(text):
    for request in ({"overrides": {"alpha3": text}}, {"sweep": {"alpha3": text}}):
        with pytest.raises(UsageError, match="decimal comma"):
            make_plan("grn-fast", **request)


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"overrides": {"alpah3": "1"}}, "Did you mean alpha3"),
        ({"overrides": {"gamma": "1.5"}}, "a number from 0 up to 1"),
        ({"overrides": {"epochs": "2.5"}}, "a whole number from 1 up to 100000"),
        ({"overrides": {"epochs": "true"}}, "a whole number"),
        ({"overrides": {"alpha3": "nan"}}, "a number from 0"),
        ({"overrides": {"actor": "100000,64"}}, "up to 4096"),
        ({"overrides": {"seed": "1"}}, "--seeds"),
        ({"overrides": {"steps_per_epoch": "2"}}, "Nothing would be learned"),
        ({"overrides": {"alpha3": "1"}, "sweep": {"alpha3": "1:2:1"}}, "both set and swept"),
        ({"sweep": {"alpha3": "1:0:0.1"}}, "not a range"),
        ({"sweep": {"alpha3": "0:1:0"}}, "not a range"),
        ({"sweep": {"alpha3": "0:1:1e-12"}}, "more than 10,000 values"),
        ({"sweep": {"alpha3": "0:1:0.01", "epochs": "1:100"}}, "50,500 runs"),
        ({"seeds": "1,1"}, "only once"),
        ({"seeds": "-1"}, "from 0 up to"),
    ],
)
def test_bad_requests_name_the_cause(request_, message):
    with pytest.raises(UsageError, match=message):
        make_plan("grn-fast", **request_)


@given(
    st.sampled_from([*Settings.model_fields, "env_kwargs.x"]),
    st.text("0123456789.,:-+e[](){}=\"' infa\\\n\0", max_size=12),
    st.sampled_from(["overrides", "sweep"]),
)
def test_any_text_gives_a_plan_or_a_message(key, text, how):
    try:
        assert make_plan("grn-fast", **{how: {key: text}}).conditions
    except UsageError as error:
        assert str(error)


def test_seeds():
    assert parse_seeds("3 1, 7:9") == (3, 1, 7, 8, 9)
    assert parse_seeds("0,2") == (0, 2)


def test_sweeps_cross_and_unused_settings_make_no_new_condition():
    plan = make_plan("grn-fast", sweep={"algo": "lac,sac", "alpha3": "0.5,1.0"})
    labels = [condition.label for condition in plan.conditions]
    assert labels == ["algo=lac alpha3=0.5", "algo=lac alpha3=1.0", "algo=sac"]
    assert "alpha3" in make_plan("grn-sac", {"alpha3": "0.5"}).notes[0]
