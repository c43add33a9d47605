"""The runner, its sinks, and a function for each command."""
