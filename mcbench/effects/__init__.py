"""What the microscope and the tracker do to spots, a file each. `registry.py` lists them."""
