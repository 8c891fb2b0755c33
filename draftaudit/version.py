"""Names the release, for `--version` and for reports."""

VERSION = "0.2.0"
