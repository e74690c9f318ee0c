"""Settings: their schema, presets, and the plan of runs that a command asks for."""
