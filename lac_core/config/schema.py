"""Every setting, declared once with its default, range and help.

A run's identity is a hash of the settings that differ from these defaults, so a default never
changes. They are the thesis's settings for LAC on the GRN.
"""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from lac_core.config.algorithms import ALGORITHMS, OF_EVERY_RUN, traits
from lac_core.config.presets import PATHS, short_paths
from lac_core.errors import UsageError, suggest

Layers = Annotated[
    tuple[Annotated[int, Field(ge=1, le=4096)], ...], Field(min_length=1, max_length=8)
]
Algorithm = Literal["lac", "latc", "sac", "lac-log", "lac-model", "lqr", "mpc", "pd", "imported"]
Rate = Annotated[float, Field(gt=0, le=1)]
Positive = Annotated[float, Field(gt=0)]

_OF_ONE_ALGORITHM = frozenset(name for each in ALGORITHMS.values() for name in each.own_settings)
_OF_LAC_ALONE = ("alpha3", "lambda0", "lr_lambda", "actor_states")
_OF_A_GIVEN_VIEW = frozenset(
    {"horizon", "after_failure", "obs_scaling", "obs_offset", "obs_scale", "critic_actions"}
    | {"huber", "lr_beta", "beta0", "target_entropy"}
)
_THROUGH_A_MODEL = frozenset(
    {"actor", "critic", "batch_size", "lr_actor", "lr_critic", "lr_final_ratio"}
    | {"alpha3", "lambda0", "lr_lambda", "train_episode_steps", "basin", "smoothness"}
)


def _setting(default: Any, text: str, **limits: Any) -> Any:
    return Field(default=default, description=text, **limits)


class Settings(BaseModel):
    """One condition: everything that decides a run's result, except its seed."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    algo: Algorithm = _setting(
        "lac",
        "Lyapunov Actor-Critic, its twin-critic variant, Soft Actor-Critic, LAC with relative "
        "errors, or LAC through a Model; or one that is not trained: LQR, MPC, the Panda's PD, or "
        "your own.",
    )
    env: str = _setting("", "A Gymnasium id, module:id, or path/to/plant.py:ClassName.")
    epochs: int = _setting(49, "Length of training, in epochs.", ge=1, le=100_000)
    alpha3: float = _setting(
        1.0,
        "α₃, the strictness of stability: L must fall by α₃ × cost a step. Under lac-model it "
        "must fall by a factor of exp α₃ an episode.",
        ge=0,
        le=100,
    )
    horizon: Annotated[int, Field(ge=1, le=1000)] | Literal["inf"] = _setting(
        5, "Number of costs that the critic learns to sum, or inf for a discounted sum."
    )
    gamma: Annotated[float, Field(ge=0, le=1)] | Literal["auto"] = _setting(
        0.995, "Discount of the infinite horizon, for each step; auto suits it to the plant."
    )
    after_failure: Literal["nothing", "worst"] = _setting(
        "nothing",
        "What the infinite horizon counts after a failure. With worst it is the dearest surviving "
        "step so far, over and over, so that failing does not pay.",
    )

    env_kwargs: dict[str, JsonValue] = _setting(
        {}, "Keyword arguments of the environment; set one as env_kwargs.NAME=VALUE."
    )
    max_episode_steps: Annotated[int, Field(ge=1, le=100_000)] | Literal["auto"] = _setting(
        "auto", "Time limit of an episode; auto takes the environment's own."
    )
    train_episode_steps: Annotated[int, Field(ge=1, le=100_000)] | Literal["auto"] = _setting(
        "auto", "Cut training episodes short, to meet more starts and goals. Tests run whole."
    )
    reward_is_cost: bool = _setting(
        False, "The environment returns a cost in the reward slot, as stable-gym does."
    )
    termination: Literal["auto", "failure", "arrival", "time_limit"] = _setting(
        "auto",
        "What the environment means when it terminates; auto reads its signs, or takes a failure.",
    )
    cost_offset: float = _setting(
        0.0, "Added to the training cost first. Reported cost is never changed.", ge=-1e9, le=1e9
    )
    cost_scale: float = _setting(1.0, "Multiplies the training cost second.", gt=0, le=1e9)
    cost_transform: Literal["none", "sqrt", "log1p"] = _setting(
        "none", "Applied to the training cost last; sqrt and log1p sharpen small errors."
    )
    obs_scaling: Literal["fixed", "running"] = _setting(
        "fixed",
        "fixed uses obs_offset and obs_scale; running uses the mean and SD of all seen so far.",
    )
    obs_offset: tuple[float, ...] = _setting(
        (), "Subtracted from observations: one number an entry, or none."
    )
    obs_scale: tuple[Positive, ...] = _setting(
        (), "Divides observations after the offset: one number an entry, or none."
    )
    critic_actions: Literal["env", "unit"] = _setting(
        "env", "The critic sees actions in environment units, or scaled to [−1, 1]."
    )

    actor: Layers = _setting((256, 256), "Widths of the actor's hidden layers.")
    critic: Layers = _setting(
        (256, 256, 16),
        "Widths of the critic's ReLU layers. L sums the squares of the last; Q adds an output.",
    )
    huber: Annotated[float, Field(gt=0, le=1000)] | Literal["none"] = _setting(
        "none",
        "The critic's errors are capped at this many times their mean size in the batch, so that "
        "a few large costs do not drown the rest.",
    )
    actor_states: Literal["next", "both"] = _setting(
        "next",
        "LAC's actor lowers L at s′, as published, or at s too. No episode's first state is an s′.",
    )
    batch_size: int = _setting(
        256, "Transitions in one update, or episodes under lac-model.", ge=1, le=65_536
    )
    buffer_size: int = _setting(1_000_000, "Transitions kept for replay.", ge=1, le=100_000_000)
    steps_per_epoch: int = _setting(2048, "Environment steps in an epoch.", ge=1, le=10_000_000)
    update_after: int = _setting(
        1000, "The step after which the first burst of updates comes.", ge=1, le=100_000_000
    )
    update_every: int = _setting(100, "Steps between bursts of updates.", ge=1, le=1_000_000)
    update_ratio: Annotated[float, Field(gt=0, le=100)] | Literal["auto"] = _setting(
        0.8, "Updates per environment step; auto takes more in a shorter epoch, from 0.08 to 0.5."
    )

    lr_actor: Rate = _setting(1e-4, "Initial learning rate of the actor.")
    lr_critic: Rate = _setting(3e-4, "Initial learning rate of the critic.")
    lr_beta: float = _setting(
        1e-4, "Initial learning rate of the temperature β; 0 fixes β.", ge=0, le=1
    )
    lr_lambda: float = _setting(
        3e-4, "Learning rate of the multiplier λ, which does not decay; 0 fixes λ.", ge=0, le=1
    )
    lr_decay: Literal["step", "epoch"] = _setting(
        "step", "Learning rates fall linearly, at every burst of updates or once an epoch."
    )
    lr_final_ratio: float = _setting(
        1e-5, "Final learning rate ÷ initial; 1 keeps the rates constant.", ge=0, le=1
    )
    tau: Rate | Literal["auto"] = _setting(
        0.005, "Share by which target networks move after each update; auto suits it to gamma."
    )
    beta0: float = _setting(2.0, "Initial entropy temperature β.", gt=0, le=1000)
    lambda0: Rate = _setting(0.99, "Initial Lagrange multiplier λ.")
    target_entropy: Annotated[float, Field(ge=-1000, le=1000)] | Literal["auto"] = _setting(
        "auto", "Entropy that β steers towards; auto is −(action dimension)."
    )

    target_obs: tuple[float, ...] = _setting(
        (), "The observation at which the plant should rest. A Model knows its own."
    )
    target_action: tuple[float, ...] = _setting((), "The action that holds it at target_obs.")
    use_target: bool = _setting(
        True, "Build the target into lac-log's networks, so that it parks there and L is 0 there."
    )
    copies: int = _setting(
        16,
        "Copies of the plant that lac-log explores at once; one if they share state.",
        ge=1,
        le=256,
    )
    exploration: float = _setting(1.0, "Multiplies the noise on lac-log's actions.", gt=0, le=10)
    caution: float = _setting(
        0.0,
        "The price on lac-log's distance from the actions that it has tried. About 0.02 keeps "
        "inputs that matter little from wandering.",
        ge=0,
        le=10,
    )
    urgency: float = _setting(
        0.0,
        "Under lac-log, a cost counts exp(urgency) times more for each episode ahead, which asks "
        "for a faster loop. It needs a target.",
        ge=0,
        le=10,
    )
    hold: Annotated[int, Field(ge=1, le=1000)] | Literal["auto"] = _setting(
        "auto",
        "The plant's steps that lac-log learns from as one, and counts as one; auto takes more "
        "than 1 if an episode has over 400.",
    )
    basin: float = _setting(
        0.0,
        "For starts of which many cannot be saved: lac-model then lowers the share that fails, at "
        "this price, and not their distance past the limits. The roa presets use 3 to 10.",
        ge=0,
        le=1000,
    )
    smoothness: float = _setting(
        0.0,
        "The price on the curvature of lac-model's actor. The roa presets use 0.0001 to 1.",
        ge=0,
        le=1000,
    )

    mpc_horizon: Annotated[int, Field(ge=1, le=1000)] | Literal["auto"] = _setting(
        "auto", "Steps that MPC plans ahead; auto takes 20 to 50, to suit the model."
    )
    pd_gains: Annotated[tuple[Positive, ...], Field(min_length=3, max_length=3)] = _setting(
        (20.0, 1.0, 0.7),
        "Of the Panda's PD: natural frequency in rad/s, damping ratio, and approach speed in m/s.",
    )
    controller: str = _setting("", "What is imported: policy.onnx, or path/to/file.py:function.")
    controller_actions: Literal["auto", "env", "unit"] = _setting(
        "auto",
        "The imported controller acts in environment units, or in [−1, 1]. auto takes env, and "
        "refuses an ONNX model that ends in tanh if the two differ.",
    )

    test_episodes: int = _setting(10, "Deterministic episodes in each test.", ge=1, le=1000)
    test_every: int = _setting(
        1, "Epochs between tests. The last epoch is always tested.", ge=1, le=100_000
    )
    keep_buffer: bool = _setting(False, "Keep the replay buffer on disk when training ends.")

    @field_validator("*", mode="before")
    @classmethod
    def _as_people_type_it(cls, value: Any, info: ValidationInfo) -> Any:
        name = str(info.field_name)
        if isinstance(value, bool) and cls.model_fields[name].annotation is not bool:
            raise ValueError("not a yes-or-no setting")
        if isinstance(value, str):
            value = value.strip() if name in PATHS else value.strip().lower()
        if name == "horizon" and value in (math.inf, "infinite", "infinity", "∞"):
            return "inf"
        return value

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if not traits(self.algo).has_replay:
            return self
        if self.update_after > self.total_steps:
            raise UsageError(
                f"Nothing would be learned: training ends at step {self.total_steps}, before "
                f"update_after = {self.update_after}. Raise epochs or lower update_after."
            )
        if "target_obs" not in self.unused() and bool(self.target_obs) != bool(self.target_action):
            raise UsageError(
                "A target needs both target_obs and target_action, the action that holds the "
                "plant there. If you do not know that action, give neither."
            )
        for name in ("update_after", "buffer_size"):
            if not self.is_discounted and getattr(self, name) < self.horizon:
                raise UsageError(
                    f"{name} = {getattr(self, name)} is less than horizon = {self.horizon}, so "
                    f"no target would be known in time. Raise {name}."
                )
        return self

    @property
    def total_steps(self) -> int:
        return self.epochs * self.steps_per_epoch

    @property
    def is_discounted(self) -> bool:
        """The critic learns the infinite horizon."""
        return self.horizon == "inf" or traits(self.algo).chooses_view

    def unused(self) -> set[str]:
        """Settings that have no effect on this condition."""
        own = traits(self.algo)
        if not own.trains:
            return set(Settings.model_fields) - OF_EVERY_RUN - set(own.own_settings)
        if not own.has_replay:
            return set(Settings.model_fields) - OF_EVERY_RUN - _THROUGH_A_MODEL
        names = set(_OF_ONE_ALGORITHM) - set(own.own_settings)
        if not own.has_multiplier:
            names |= set(_OF_LAC_ALONE)
        if own.chooses_view:
            names |= _OF_A_GIVEN_VIEW
        if not self.use_target:
            names |= {"target_obs", "target_action"}
        if not self.is_discounted:
            names |= {"gamma", "tau", "after_failure"}
        if self.obs_scaling == "running":
            names |= {"obs_offset", "obs_scale"}
        return names

    def in_use(self, *, exclude_defaults: bool = False) -> dict[str, Any]:
        """The settings that take effect, as plain data."""
        return self.model_dump(
            mode="json", exclude=self.unused(), exclude_defaults=exclude_defaults
        )

    def changes(self) -> dict[str, Any]:
        """What names a condition: the settings off their defaults, wherever the plant lies."""
        return short_paths({"env": self.env} | self.in_use(exclude_defaults=True))


#: Members of one batched trainer may differ in these, and in nothing else but the seed.
PER_MEMBER = frozenset(
    {"alpha3", "gamma", "tau", "beta0", "lambda0", "target_entropy"}
    | {"lr_actor", "lr_critic", "lr_beta", "lr_lambda"}
)

#: These describe one environment, and are dropped when another is chosen.
ENV_BOUND = frozenset(
    {"env_kwargs", "max_episode_steps", "reward_is_cost", "cost_offset", "cost_scale"}
    | {"obs_offset", "obs_scale", "target_entropy", "train_episode_steps", "termination"}
    | {"target_obs", "target_action"}
)

_SCHEMAS = Settings.model_json_schema()["properties"]
_DEFAULTS = Settings().model_dump(mode="json")


def completed(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A stored run's settings, with the defaults of those that were added after it was made."""
    unused = Settings().model_copy(update=stored).unused()
    return {name: value for name, value in _DEFAULTS.items() if name not in unused} | dict(stored)


def check_name(name: str) -> None:
    """Refuse an unknown setting."""
    if name in ("seed", "seeds"):
        raise UsageError("Give seeds as --seeds 1,2,3, or as seeds = [1, 2, 3] in a preset.")
    if name not in _SCHEMAS:
        raise UsageError(
            f"Unknown setting {name!r}.{suggest(name, _SCHEMAS)} `lac presets NAME` lists them. A "
            f"keyword of the environment is written env_kwargs.{name[:40]}."
        )


def kind(name: str) -> str:
    """The JSON type of a setting's usual value: integer, number, string, array and so on."""
    schema = _SCHEMAS[name]
    return str(schema.get("anyOf", [schema])[0]["type"])


def allowed(name: str) -> str:
    """The values that a setting takes, in words."""
    return _in_words(_SCHEMAS[name])


def _in_words(schema: Mapping[str, Any]) -> str:
    if "anyOf" in schema:
        return ", or ".join(map(_in_words, schema["anyOf"]))
    if "enum" in schema or "const" in schema:
        return " or ".join(schema.get("enum") or [schema["const"]])
    if schema["type"] == "array":
        ends = dict.fromkeys(str(schema[end]) for end in ("minItems", "maxItems") if end in schema)
        count = f" of {' to '.join(ends)}" if ends else ""
        return f"a list{count}, each {_in_words(schema['items'])}"
    noun = {
        "integer": "a whole number",
        "number": "a number",
        "boolean": "true or false",
        "string": "text",
        "object": "a table of finite numbers, text, lists and true or false",
    }[schema["type"]]
    limits = {"minimum": "from", "exclusiveMinimum": "above", "maximum": "up to"}
    return " ".join(
        [noun, *(f"{word} {schema[key]:.10g}" for key, word in limits.items() if key in schema)]
    )


def validate(values: Mapping[str, Any]) -> Settings:
    """Build settings, or explain the first value that is wrong."""
    for name in values:
        check_name(name)
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        raise UsageError(
            f"{name} = {values[name]!r:.80} is not allowed. It must be {allowed(name)}."
        ) from None
