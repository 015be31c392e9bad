"""Polymarket: its games, its order books and its live feed."""
