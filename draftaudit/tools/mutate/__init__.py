"""Makes small edits to a verifier, and sees which of them the battery catches."""
