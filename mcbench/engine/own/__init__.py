"""Users' own functions as methods, and the checks that every method passes."""
