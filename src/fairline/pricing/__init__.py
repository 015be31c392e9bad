"""Reads any bet on an event, or several together, off its beliefs."""
