"""Settings of TG and RIB for each goal of the blocks world."""

from typing import Any

GOALS = ("stack", "unstack", "on")

BASELINES: dict[str, dict[str, dict[str, Any]]] = {
    "tg": {goal: {"tg": {"language": "blocks"}} for goal in GOALS},
    "rib": {goal: {"rib": {"distance": "blocks"}} for goal in GOALS},
}
