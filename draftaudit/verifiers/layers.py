"""Names the layers of an engine that the fast rounds leave out, and that its own loop runs."""

SCHEDULER = "the scheduler"
MODEL_RUNNER = "the model runner and its speculators"
OWN_LOOP = (SCHEDULER, MODEL_RUNNER)
"""An adapter puts these in `Traits.not_run`. A report lists them only if no case ran the engine's loop."""
