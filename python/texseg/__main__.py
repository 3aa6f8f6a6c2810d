"""The `texseg` command."""

import sys

from . import _native


def main() -> None:
    """Runs the command with the process's arguments."""
    sys.exit(_native.command(["texseg", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
