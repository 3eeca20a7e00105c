"""Reports as text. Each is imported only when it is shown, because Rich loads slowly."""
