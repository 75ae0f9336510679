"""The command line: options, one call, an exit status. Nothing heavy loads until a command runs."""

from bayeswork.cli.commands import main

__all__ = ["main"]
