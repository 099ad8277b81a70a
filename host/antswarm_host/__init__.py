"""Fleets, trials, logs and the command line."""
