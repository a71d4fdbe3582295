"""Outages in a stream of users' reports."""
