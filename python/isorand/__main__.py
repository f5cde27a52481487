"""`python -m isorand` is the `isorand` command."""

import sys

from _isorand_command import main

if __name__ == "__main__":
    sys.exit(main())
