"""The case format: YAML in, frozen `Case` out. Nothing here imports torch."""
