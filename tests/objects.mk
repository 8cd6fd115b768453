# Objects, rules and presets.
