"""Reads the manifest of an earlier format as today's. Names and numbers here are history, and never change."""

import json
from collections.abc import Callable, Collection
from typing import Any

Fields = dict[str, Any]


def upgraded(fields: Fields, version: int, files: Collection[str], read: Callable[[str], bytes]) -> Fields:
    """`read` gives one of the run's `files`."""
    fields = _from_1(fields) if version == 1 else fields
    # Format 2 merged tokens in the pinned transformer, unless its features were asked for in float.
    merged = version == 2 and json.loads(read("training.json"))["recipe"]["engine"] != "keras"
    trunks = {}
    for view, trunk in fields["trunks"].items():
        pinned = f"{'trunk' if view == 'picture' else view}.safetensors" not in files
        trunks[view] = trunk | {"merged_blocks": 3 if merged and pinned and trunk["backbone"] == "siglip2" else 0}
    head = {
        "architecture": ("a4net" if "picture" in trunks else "mbn") + ("" if fields["published"] else "_adapted"),
        "widths": _widths(read("head.onnx")),
        "branches": [*fields["branches"], *["free"] * fields.get("hidden_layer", False)],
        "hidden_width": 256,
    }
    kept = ("targets", "main", "thresholds", "neutral", "terms")
    return {"trunks": trunks, "head": head, **{name: fields[name] for name in kept}}


def _from_1(fields: Fields) -> Fields:
    published = fields["fine_tuned"]
    stages = [name for name in fields["branches"] if published and name in ("scene", "facial_expression")]
    trunk = {"backbone": fields["backbone"], "framing": fields["framing"], "stages": stages}
    return fields | {"published": published, "trunks": {"picture": trunk}}


def _widths(graph: bytes) -> dict[str, int]:
    """The graph was their only record. Its other inputs are the weights, named `layer/index`."""
    import onnx

    inputs = onnx.load_from_string(graph).graph.input
    return {x.name: x.type.tensor_type.shape.dim[1].dim_value for x in inputs if "/" not in x.name}
