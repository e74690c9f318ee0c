"""`lac`, or with -c some Python, where every preset is tiny and evidence takes few episodes."""

import sys
from dataclasses import replace

from lac_core.config import presets

TINY = {"epochs": 2, "steps_per_epoch": 100, "update_after": 50, "update_every": 50}
TINY |= {"update_ratio": 0.05, "actor": [8], "critic": [8, 4], "batch_size": 8, "test_episodes": 1}
#: The last of a repeated option counts.
FEWER = {"tune": ["--trials=1"], "audit": ["--episodes=30"], "eval": ["--episodes=2"]}
FEWER["robust"] = ["--episodes=1", "--no-lqr"]
load_whole = presets.load_preset


def load_tiny(*arguments, **options):
    preset = load_whole(*arguments, **options)
    return replace(preset, layers=(*preset.layers, TINY), seeds=[1])


presets.load_preset = load_tiny
if sys.argv[1] == "-c":
    exec(sys.argv[2])
else:
    from lac_core.cli.app import main

    sys.argv += FEWER.get(sys.argv[1], [])
    main()
