"""An evaluation as text, as JSON and as a picture of its confusion matrix."""

import io
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from emotion_tf.errors import EmotionError
from emotion_tf.evaluation import metrics
from emotion_tf.system import atomic

_MAX_LISTED_CLASSES = 40

Report = Mapping[str, Any]


def describe(report: Report) -> str:
    overlap, unit = report["overlap"], report["unit"]
    lines = [
        f"Scored {report['examples']} {unit} ({report['split']}); left out {report['left_out_as_seen']} as seen",
        f"Overlap with the model's pictures: {overlap['training']} trained on, {overlap['calibration']} calibrated on",
    ]
    if "with_a_face" in report:
        lines.append(f"With a visible face: {report['with_a_face']}")
    if vad := report.get("vad"):
        lines.append(f"Valence, arousal and dominance: mean mae {vad['mae']:.3f} (constant: {vad['floor']['mae']:.3f})")
    for name, figures in report["targets"].items():
        lines += ["", f"{name}: {metrics.headline(figures)}"]
        if lacking := figures.get("not_offered"):
            lines.append(
                f"  Scored among the data's classes. It lacks {', '.join(lacking[:10])}, "
                f"which the model found likeliest for {figures['likeliest_not_offered']} {unit}."
            )
        classes = figures.get("per_class", {})
        if 0 < len(classes) <= _MAX_LISTED_CLASSES:
            width = max(map(len, classes))
            header = next(iter(classes.values()))
            lines.append("  ".join(["", " " * width, *(f"{column:>9}" for column in header)]))
            for label, row in classes.items():
                lines.append("  ".join(["", label.ljust(width), *(f"{_cell(value):>9}" for value in row.values())]))
    return "\n".join(lines)


def _cell(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)


def picture_path(output: Path) -> Path:
    return output.with_suffix(".confusion.png")


def check_output(output: Path, overwrite: bool) -> None:
    for path in (output, picture_path(output)):
        if path.is_dir() or (path.exists() and not overwrite):
            raise EmotionError(f"{path} already exists: --overwrite replaces a file")


def save(report: Report, output: Path) -> None:
    """Writes the JSON, and beside it the confusion matrix of the first single-label target."""
    with atomic.staged(output) as scratch:
        scratch.write_text(json.dumps(report, indent=1, allow_nan=False))
    if figures := next((figures for figures in report["targets"].values() if "confusion" in figures), None):
        with atomic.staged(picture_path(output)) as scratch:
            confusion_picture(figures).save(scratch, "PNG")


def confusion_picture(figures: Report) -> Image.Image:
    from matplotlib.figure import Figure

    counts, classes = np.array(figures["confusion"]), list(figures["per_class"])
    side = min(3 + 0.45 * len(classes), 20)
    figure = Figure(figsize=(side, side), layout="constrained")
    axes = figure.subplots()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    axes.set(xlabel="predicted", ylabel="labelled", title="Pictures; shade is the share of the row")
    if len(classes) <= _MAX_LISTED_CLASSES:
        # A class such as "$5 to $9" is text, not mathematics.
        axes.set_xticks(range(len(classes)), classes, rotation=45, ha="right", parse_math=False)
        axes.set_yticks(range(len(classes)), classes, parse_math=False)
        for (row, column), count in np.ndenumerate(counts):
            axes.text(
                column, row, str(count), ha="center", va="center", color="w" if shares[row, column] > 0.5 else "k"
            )
    figure.savefig(file := io.BytesIO(), format="png", dpi=110)
    return Image.open(file)
