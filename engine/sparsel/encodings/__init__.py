"""How a tensor is stored: level formats, encodings and their spellings, and layouts."""
