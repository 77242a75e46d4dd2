"""`python3 -m ranktrace COMMAND`, which is also how the `ranktrace` program runs an analysis."""

import sys

from ranktrace.cli import main

sys.exit(main())
