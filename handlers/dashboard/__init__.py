"""The dashboard: the whole picture, for someone at a laptop."""
