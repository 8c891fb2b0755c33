"""What is audited: fetching, pinning and importing the code of engines, and one adapter for each."""
