"""The steps that a plan can take, one per module, behind the interface in `base`."""
