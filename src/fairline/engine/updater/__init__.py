"""Applies ticks to the board and keeps each market's posterior."""
