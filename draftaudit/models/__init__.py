"""Real language models: running them as targets, recording their logits, and writing toys as checkpoints."""
