"""The sparsel command: it parses, calls the library and renders."""
