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
}


def traits(algo: str) -> Traits:
    """A stored run may come from a later version: nothing is assumed of an unknown algorithm."""
    return ALGORITHMS.get(algo, Traits())
