"""Prediction markets, where each bet is a contract that pays a dollar."""
