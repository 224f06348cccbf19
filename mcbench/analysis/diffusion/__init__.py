"""What `estimate` works out, and the sections of its report."""
