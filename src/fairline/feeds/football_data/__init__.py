"""football-data.co.uk: one file for each season of a soccer league."""
