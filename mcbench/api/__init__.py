"""The verbs. The command line only calls these."""
