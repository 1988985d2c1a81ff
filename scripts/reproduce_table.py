"""Reproduce Table 1 of the paper. The same as `refdag reproduce`; see --help."""

import sys

from refdag.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["reproduce", *sys.argv[1:]]))
