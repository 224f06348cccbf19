"""What users set, with each value's meaning, unit and range. It needs no JAX."""
