"""Measures how far a convolutional network's maps reach, which its int8 form must know."""

from collections.abc import Iterable

import keras
import numpy as np

from emotion_tf.backbones import layers as own_layers
from emotion_tf.backbones import resnet

_MAP_LAYERS = keras.layers.Conv2D, keras.layers.Rescaling, resnet.NormedConvolution, own_layers.Residual
# Clipping the rarest values leaves finer steps for the rest.
_PERCENTILES = (0.001, 99.999)
# Prime, so that the values taken come from every channel.
_STRIDE = 7


def measure(model: keras.Model, batches: Iterable[np.ndarray]) -> dict[str, list[float]]:
    """Each map's lowest and highest value over batches of pixels, by its layer's name."""
    maps = keras.Model(model.input["pixels"], {x.name: x.output for x in model.layers if isinstance(x, _MAP_LAYERS)})
    # Zero must be one of the levels, since it is what pads a map.
    seen = {name: [0.0] for name in maps.output}
    for pixels in batches:
        for name, values in maps(np.asarray(pixels, "f4"), training=False).items():
            seen[name].extend(np.percentile(np.asarray(values).ravel()[::_STRIDE].astype("f4"), _PERCENTILES))
    return {name: [float(f"{x:.4g}") for x in (min(each), max(*each, 1e-6))] for name, each in seen.items()}
