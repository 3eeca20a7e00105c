"""Other libraries' sparse arrays, in both directions. Each library is imported only when used."""
