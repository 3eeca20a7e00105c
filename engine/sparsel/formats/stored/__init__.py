"""Our own formats, which hold any encoding and share one description."""
