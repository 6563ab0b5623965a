"""Where the checkout and the programs under test are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("BERTH_BIN", ROOT / "build" / "bin"))
BERTHCTL = BIN / "berthctl"
CHARTS = ROOT / "charts"
EXAMPLES = ROOT / "docs" / "examples"
LAUNCHER = str(ROOT / "e2e" / "launch")
