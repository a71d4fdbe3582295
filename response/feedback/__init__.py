"""From users' reports to incidents."""
