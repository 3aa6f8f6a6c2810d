"""The `texseg` command."""

import sys

from . import _native


def main() -> None:
    """Runs the command that the process's arguments spell."""
    sys.exit(_native.command(["texseg", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
