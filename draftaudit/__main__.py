"""`python -m draftaudit` is the `draftaudit` command."""

from draftaudit.cli import main

raise SystemExit(main())
