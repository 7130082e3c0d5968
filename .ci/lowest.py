"""Print pip constraints that hold each dependency at its lower bound in pyproject.toml.

The packages that the arguments name stay at their versions in constraints.txt.
"""

import re
import sys
import tomllib
from pathlib import Path

LOWER_BOUND = re.compile(r"(?P<name>[\w-]+)(\[.*\])?>=(?P<version>[\d.]+)")

root = Path(__file__).parents[1]
project = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = project["optional-dependencies"]
requirements = project["dependencies"] + extras["benchmark"] + extras["serve"]
kept = sys.argv[1:]

for requirement in requirements:
    bound = LOWER_BOUND.match(requirement)
    if bound is None:
        sys.exit(f"pyproject.toml gives no lower bound in {requirement!r}.")
    if bound["name"] not in kept:
        print(f"{bound['name']}=={bound['version']}")

for pin in (root / "constraints.txt").read_text(encoding="utf-8").splitlines():
    if pin.partition("==")[0] in kept:
        print(pin)
