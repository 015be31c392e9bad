"""Gives packets to a database's posterior, through its daemon if one is running."""
