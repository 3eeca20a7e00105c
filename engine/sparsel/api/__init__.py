"""What users hold and call: tensors, plans, and the functions that make them."""
