"""``python -m decisiongym``."""

import sys

from decisiongym.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
