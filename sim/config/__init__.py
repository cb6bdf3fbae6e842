"""The scenario, its TOML file, and the plug-ins that it names."""
