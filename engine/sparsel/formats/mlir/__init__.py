"""Text for MLIR, and as MLIR prints it."""
