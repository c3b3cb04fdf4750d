"""The view's files, joined into one script, one style sheet, or one page that needs nothing else."""

import base64
import hashlib
import json
import string
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import emotion_tf

VIEW = Path(__file__).with_name("view")


def script(folder: Path = VIEW) -> str:
    """Its files share one scope, and only declare things, so their order does not matter."""
    return '"use strict";\n' + _joined(folder, "*.js")


def style(folder: Path = VIEW) -> str:
    return _joined(folder, "*.css")


def _joined(folder: Path, pattern: str) -> str:
    return "\n".join(path.read_text(encoding="utf-8") for path in sorted(folder.glob(pattern)))


def around_data() -> list[str]:
    """A report's text before its data, and after. Its policy lets nothing else run, and nothing be fetched."""
    parts = {"script": script() + "showReport();\n", "style": style()}
    for name, text in list(parts.items()):
        parts[f"{name}_hash"] = f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"
    halves = (VIEW / "report.html").read_text(encoding="utf-8").split("$data")
    return [string.Template(half).substitute(parts, version=emotion_tf.__version__) for half in halves]


def page(data: Mapping[str, Any]) -> str:
    # Inside a script element, only a "<" can end the text.
    return json.dumps(data, separators=(",", ":")).replace("<", r"\u003c").join(around_data())
