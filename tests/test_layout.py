import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PARTS = ["", *re.findall(r"^\| `(\w+)/` \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)]


def imported_parts(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("emotion_tf"):
            for alias in node.names:
                yield from {f"{node.module}.{alias.name}".split(".")[1]} & set(PARTS)


def test_imports_run_one_way_in_the_order_that_the_docs_give():
    assert set(PARTS[1:]) == {path.parent.name for path in ROOT.glob("emotion_tf/*/__init__.py")}
    files = {
        file: rank
        for rank, part in enumerate(PARTS)
        for file in (ROOT / "emotion_tf" / part).glob("**/*.py" if part else "*.py")
    }
    del files[ROOT / "emotion_tf/__init__.py"]  # The public names, which it imports on first use.
    assert [
        (file, part) for file, rank in files.items() for part in imported_parts(file) if PARTS.index(part) > rank
    ] == []
