"""Formats that come as tables: tick files, results and football-data seasons."""
