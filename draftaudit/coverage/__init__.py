"""Says which of an engine's sampling code an audit reached, and which it didn't."""
