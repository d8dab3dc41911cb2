"""Users' files, folders and serial logs to one table."""
