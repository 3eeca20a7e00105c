"""Values with no I/O: shapes, value types, sort keys, limits and errors."""
