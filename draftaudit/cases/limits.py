"""Sets the limits on a suite's size. Each is far above real use, and docs/suites.md lists it."""

FILE_BYTES = 2**24
VALUES = 5_000_000  # in one file, with its aliases expanded
NESTING = 32
INCLUDES = 10_000
INCLUDE_DEPTH = 32
CASES = 100_000
NAME = 200

VOCABULARY = 2**21
TABLE = 2**24  # cells of a generated table
TABLE_FILE = 2**22  # cells of a table that is read from a .npy file
SERVED = 2**27  # logits in a table that is spread over a larger vocabulary
ORDER = 16
WINDOW = 128
LENGTH = 16_384
POSITION = 2**62
MIX = 256
LISTED = 1024  # tokens in `allowed_tokens` or `stop_tokens`
BATCH = 2**20
CALL = 2**32  # logits in one call of the verifier
TRIALS = 10**13
CALLS = 10**6  # of the `calls` check, which one worker makes
WORKERS = 1024
