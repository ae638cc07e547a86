"""`python -m agent_bridge` is the `dribblecast` command."""

import sys

from agent_bridge.cli.main import main

sys.exit(main())
