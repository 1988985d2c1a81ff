"""`python -m refdag` is the `refdag` command."""

import sys

from refdag.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
