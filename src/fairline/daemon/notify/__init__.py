"""Tells people about alerts and dead feeds, through Apprise and plain webhooks."""
