"""What the rest of lac needs to know of each algorithm. Viewers import this, so it loads little."""

from typing import NamedTuple


class Traits(NamedTuple):
    """The defaults describe a controller that is not trained and has no Lyapunov function."""

    trains: bool = False
    critics: int = 0
    #: Its controller comes with a Lyapunov function. Critics then sum their outputs' squares.
    has_lyapunov: bool = False
    #: It holds the actor to the stability condition, with α₃ and the multiplier λ.
    has_multiplier: bool = False
    #: It rewards entropy, with the temperature β.
    has_temperature: bool = False
    needs_nonnegative_cost: bool = False
    #: The infinite horizon takes a′ from a target actor, and not from the actor itself.
    has_target_actor: bool = False
    #: Actions that the actor's loss draws for each transition.
    actor_draws: int = 0
    #: It works on the plant's equations, which a black box does not show.
    needs_model: bool = False
    #: Its actor is deterministic. It explores in many copies of the plant, and chooses its own
    #: scaling of observations and costs.
    chooses_view: bool = False
    #: Settings that no other algorithm uses.
    own_settings: tuple[str, ...] = ()

    @property
    def has_replay(self) -> bool:
        """It learns from stored transitions, and not through the plant's equations."""
        return self.trains and not self.needs_model


_LAC = Traits(
    trains=True,
    critics=1,
    has_lyapunov=True,
    has_multiplier=True,
    has_temperature=True,
    needs_nonnegative_cost=True,
    has_target_actor=True,
    actor_draws=2,
)

ALGORITHMS = {
    "lac": _LAC,
    "latc": _LAC._replace(critics=2),
    "sac": Traits(trains=True, critics=2, has_temperature=True, actor_draws=1),
    "lac-log": Traits(
        trains=True,
        critics=1,
        has_lyapunov=True,
        chooses_view=True,
        own_settings=(
            *("use_target", "target_obs", "target_action"),
            *("copies", "exploration", "caution", "urgency", "hold"),
        ),
    ),
    "lac-model": Traits(
        trains=True,
        critics=1,
        has_lyapunov=True,
        has_multiplier=True,
        needs_model=True,
        own_settings=("basin", "smoothness"),
    ),
    "lqr": Traits(has_lyapunov=True),
    "mpc": Traits(needs_model=True, own_settings=("mpc_horizon",)),
    "pd": Traits(own_settings=("pd_gains",)),
    "imported": Traits(own_settings=("controller", "controller_actions")),
}

#: The settings of the plant and of its tests, which hold even if nothing is trained.
OF_EVERY_RUN = frozenset(
    {"algo", "env", "env_kwargs", "max_episode_steps", "reward_is_cost", "termination"}
    | {"cost_offset", "epochs", "steps_per_epoch", "test_episodes", "test_every"}
)


def traits(algo: str) -> Traits:
    """A stored run may come from a later version: nothing is assumed of an unknown algorithm."""
    return ALGORITHMS.get(algo, Traits())
