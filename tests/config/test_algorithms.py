import subprocess
import sys
from typing import get_args

from lac_core.config.algorithms import ALGORITHMS
from lac_core.config.schema import Settings
from lac_core.learners.losses import LEARNERS


def test_each_algorithm_has_a_row_and_each_that_trains_has_losses():
    assert set(get_args(Settings.model_fields["algo"].annotation)) <= set(ALGORITHMS)
    assert set(LEARNERS) == {name for name, traits in ALGORITHMS.items() if traits.has_replay}


def test_the_traits_and_the_spaces_load_no_large_library():
    code = "import sys, lac_core.config.algorithms, lac_core.plants.spaces; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "lac_core.plants.spaces" in loaded
    assert not {"pydantic", "numpy", "torch", "gymnasium"} & set(loaded)
