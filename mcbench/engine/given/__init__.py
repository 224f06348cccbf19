"""Users' ragged tracks on their way to the device and back."""
