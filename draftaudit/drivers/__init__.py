"""The round loop, its tally, and the jobs that workers run."""
