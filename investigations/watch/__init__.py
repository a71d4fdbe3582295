"""What no alert tells of: outages in users' reports, and releases that go wrong."""
