"""The `refexp` command. It imports what a subcommand needs only when that one runs."""
