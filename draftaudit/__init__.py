"""Tells whether speculative decoding is really lossless."""
