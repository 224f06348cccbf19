"""The command line: flags, tables and progress."""
