"""The models of examples/, imported as their author's own tests would."""

import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"
sys.path.append(str(EXAMPLES))

from bag_model import Bag  # noqa: E402
from mean_field import mean_field  # noqa: E402

__all__ = ["EXAMPLES", "Bag", "mean_field"]
