"""Gets trials out of an engine, by the round loop or by requests to the engine's own, and counts them."""
