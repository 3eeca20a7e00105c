"""Other programs' files of binary arrays."""
