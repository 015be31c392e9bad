"""Learns a model from stored prices: each step predicts later prices from earlier ones."""
