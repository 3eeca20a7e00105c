"""One module per command. Its function checks the usage and returns a Task, reading nothing."""
