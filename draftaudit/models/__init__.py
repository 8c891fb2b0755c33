"""Runs real language models as targets, records their logits, and writes toys as checkpoints."""
