"""Labelled conversations, and how well trajectories are read from them."""
