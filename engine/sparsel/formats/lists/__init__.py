"""Text that holds whole arrays as lists of numbers."""
