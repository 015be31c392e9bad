"""The Odds API: replies and recordings, turned into the ticks that changed."""
