import sys

from radjax.cli import main

sys.exit(main())
