"""File formats: one module each, behind the interface in `base`, listed in `registry`."""
