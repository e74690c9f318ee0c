"""Built-in presets: short TOML files, data only."""
