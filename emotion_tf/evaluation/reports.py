"""An evaluation or an audit as text, as JSON and as a picture of its confusion matrix."""

import io
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from emotion_tf.errors import EmotionError
from emotion_tf.evaluation import cells, metrics
from emotion_tf.system import atomic
from emotion_tf.tfrecords.options import path_and_flags

_MAX_LISTED_CLASSES = 40
_LISTED_DOUBTS = 10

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
    return "\n".join([*lines, *_target_lines(report)])


def describe_audit(report: Report) -> str:
    unit = report["unit"]
    lines = [f"Judged {report['examples']} {unit}, each by a model that never saw it"]
    lines += [f"Not audited: {name}, since {why}" for name, why in report["not_audited"].items()]
    lines += _target_lines(report)
    if advised := max(figures["advised"] for figures in report["targets"].values()):
        model, terms = report["adviser"]["model"], report["adviser"]["terms"]
        lines += ["", f"The model {model!r} helped to rank {advised} {unit}; the figures owe nothing to it. {terms}"]
    return "\n".join(lines).rstrip()


def describe_doubts(report: Report) -> str:
    lines = ["The likeliest wrong labels, with their doubt:"]
    for entry in report["labels"][:_LISTED_DOUBTS]:
        person = f", person {entry['person']}" if "person" in entry else ""
        label, suggested = cells.spoken(entry["label"]), cells.spoken(entry["suggested"])
        line = f"  {entry['doubt']:.2f}  {entry['path']}{person}: {entry['target']} {label} -> {suggested}"
        lines.append(line if line.isprintable() else ascii(line)[1:-1])
    return "\n".join(lines)


def _target_lines(report: Report) -> list[str]:
    lines, unit = [], report["unit"]
    for name, figures in report["targets"].items():
        lines += ["", f"{name}: {metrics.headline(figures)}"]
        if lacking := figures.get("not_offered"):
            lines.append(
                f"  Scored among the data's classes. It lacks {', '.join(lacking[:10])}, "
                f"which the model found likeliest for {figures['likeliest_not_offered']} {unit}."
            )
        if rare := figures.get("rare"):
            lines.append(f"  Too rare to learn, so look at these yourself: {', '.join(rare[:_MAX_LISTED_CLASSES])}")
        classes = figures.get("per_class", {})
        if 0 < len(classes) <= _MAX_LISTED_CLASSES:
            width = max(map(len, classes))
            header = next(iter(classes.values()))
            lines.append("  ".join(["", " " * width, *(f"{column:>9}" for column in header)]))
            for label, row in classes.items():
                lines.append("  ".join(["", label.ljust(width), *(f"{_cell(value):>9}" for value in row.values())]))
    return lines


def _cell(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)


def picture_path(output: Path) -> Path:
    return output.with_suffix(".confusion.png")


def check_output(output: Path, overwrite: bool) -> None:
    for path in (output, picture_path(output)):
        _check_free(path, overwrite)


def checked_table(
    output: str | os.PathLike[str], suffixes: Sequence[str], overwrite: bool, data: str | os.PathLike[str]
) -> Path:
    """Refuses a bad place for a file with a row for each picture, before any work is done."""
    path, source = Path(output).expanduser(), path_and_flags(os.path.expanduser(data))[0]
    if path.suffix.lower() not in suffixes:
        raise EmotionError(f"expected a file name that ends in {' or '.join(suffixes)}; got {str(path)!r}")
    if path.exists() and source.exists() and path.samefile(source):
        raise EmotionError(f"{path} holds your labels, which would be lost: choose another name")
    _check_free(path, overwrite)
    return path


def _check_free(path: Path, overwrite: bool) -> None:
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
