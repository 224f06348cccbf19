"""What `classify` works out, and the sections of its report."""
