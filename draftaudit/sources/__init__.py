"""Gets the code under audit: fetches, pins and patches it, and imports it."""
