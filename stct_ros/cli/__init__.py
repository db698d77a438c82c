"""The `stct` command, one module for each subcommand."""
