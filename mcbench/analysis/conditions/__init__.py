"""What `compare` works out, and the sections of its report."""
