"""`python -m nsmpi`."""

import sys

from nsmpi.cli import main

sys.exit(main())
