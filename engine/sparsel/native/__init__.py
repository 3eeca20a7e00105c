"""The calls into C, and their buffers. Only `boundary` loads it."""
