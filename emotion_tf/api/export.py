"""`emotion_tf.export`."""

from pathlib import Path

from emotion_tf.api.keywords import Location
from emotion_tf.models.fast import open_model
from emotion_tf.system import framework


def export(output: Location, model: Location = "picture", fast: bool = False) -> Path:
    """Writes a SavedModel as the next version under `output`, and returns its folder."""
    folder = open_model(model, fast)
    framework.configure()
    from emotion_tf.serving import export as saved_models

    return saved_models.export(folder, Path(output).expanduser())
