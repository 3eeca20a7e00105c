"""Reports drawn with Rich. Each is imported only when it is shown, because Rich loads slowly."""
