"""Names the layers of an engine that the fast rounds leave out, and that its own loop runs."""

OWN_LOOP = ("the scheduler", "the model runner and its speculators")
"""An adapter puts these in `Traits.not_run`. A report lists them only if no case ran the engine's loop."""
