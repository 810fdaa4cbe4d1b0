"""``python -m bayesmodels``."""

import sys

from bayesmodels.cli import main

if __name__ == "__main__":
    sys.exit(main())
