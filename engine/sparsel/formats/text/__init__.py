"""Text with one entry on each line: Matrix Market, the .tns dialects and edge lists."""
