"""Runs draftaudit from a checkout: `python run_audit.py cases.yaml`."""

from draftaudit.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
