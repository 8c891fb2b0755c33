"""What is audited: the seam between the round loop and an engine, and an adapter for each engine."""
