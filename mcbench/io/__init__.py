"""Files: track tables, output folders and stored results."""
