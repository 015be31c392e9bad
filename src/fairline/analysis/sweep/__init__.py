"""Replays one input under several settings, parsing it once, and compares the results."""
