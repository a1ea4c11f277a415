import sys

from accelplane_cli.main import main

sys.exit(main())
