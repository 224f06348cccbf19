"""What every layer shares: tracks, blocks, quantities, errors and the interfaces of methods. It needs no JAX."""
