"""The table of engine releases by mode, and the confirmed findings that explain its failures."""
