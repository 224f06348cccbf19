"""What `estimate`, `classify` and `compare` work out from users' own tracks."""
