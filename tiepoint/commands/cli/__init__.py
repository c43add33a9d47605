"""The command line, which is derived from the commands' functions."""
