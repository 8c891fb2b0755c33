"""Makes real architectures small enough to run on a CPU, with seeded weights in which the context matters.

A model is named by a string: `dense`, `sliding`, `mamba2` or `hybrid`, or else the JSON of a config.json.
"""

from draftaudit.cases.engine import SHRUNK_TOKENS

VOCABULARY, WIDTH, HEAD = SHRUNK_TOKENS, 64, 32
"""The number of tokens, the size of a hidden state and the size of an attention head, in every model."""
