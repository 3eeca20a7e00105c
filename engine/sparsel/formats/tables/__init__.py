"""Tables: a row for each entry, with keys in place of coordinates."""
