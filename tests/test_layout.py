"""The map of the code in docs/extending.md is whole, and true."""

import ast
import re

from tests.helpers import ROOT

PACKAGE = ROOT / "nrgl_lightning"


def levels():
    """Each folder's or file's place in the map, from the top."""
    table = (ROOT / "docs/extending.md").read_text(encoding="utf-8").partition("## A map of the code")[2]
    cells = [line.split("|")[1] for line in table.splitlines() if line.startswith("| `")]
    return {name: level for level, name in enumerate(re.findall(r"`(\w+)(?:/|\.py)`", "".join(cells)))}


def imported(path):
    """The package's top-level folders and files that `path` imports, anywhere in its code."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                yield from re.findall(r"^nrgl_lightning\.(?!__)(\w+)", prefix + alias.name)


def test_imports_point_down_the_map():
    level = levels()
    homes = {path: path.relative_to(PACKAGE).parts[0].removesuffix(".py") for path in PACKAGE.rglob("*.py")}
    homes = {path: home for path, home in homes.items() if not home.startswith("__")}
    assert set(homes.values()) == set(level)
    imports = [(path, home, name) for path, home in homes.items() for name in imported(path)]
    assert len(imports) > len(homes)
    assert [(path.name, name) for path, home, name in imports if level[name] < level[home]] == []


def test_nothing_from_serving_down_imports_lightning():
    level = levels()
    homes = {path: path.relative_to(PACKAGE).parts[0] for path in PACKAGE.rglob("*.py")}
    low = [path for path, home in homes.items() if level.get(home, 0) >= level["serving"]]
    assert {homes[path] for path in low} >= {"serving", "models", "data"}
    assert [path.name for path in low if re.search(r"(from|import) lightning", path.read_text(encoding="utf-8"))] == []
