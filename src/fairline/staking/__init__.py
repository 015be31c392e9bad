"""Sizes each alert's stake by what is already held."""
