"""The user's own tables: files of ticks, and files of results."""
