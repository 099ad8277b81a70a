"""The command line. It parses and prints; each module here adds its `app` of commands."""
