"""The command line. A command is a module here with `add_arguments` and `execute`."""

from foldwise.cli.entry import main

__all__ = ["main"]
