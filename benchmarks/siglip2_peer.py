"""The peer: SigLIP 2's vision tower in transformers. As a program, it embeds one photo."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
import transformers
from PIL import Image

NAME = "google/siglip2-base-patch16-224"
BATCH_SIZE = 8

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def load() -> torch.nn.Module:
    return transformers.SiglipVisionModel.from_pretrained(NAME).eval().requires_grad_(False)


def batches(paths: Sequence[Path]) -> Iterator[torch.Tensor]:
    processor = transformers.SiglipImageProcessorPil(resample=Image.Resampling.BILINEAR)
    for start in range(0, len(paths), BATCH_SIZE):
        photos = [Image.open(path).convert("RGB") for path in paths[start : start + BATCH_SIZE]]
        yield processor(photos, return_tensors="pt").pixel_values


if __name__ == "__main__":
    with torch.inference_mode():
        print(load()(next(batches([Path(sys.argv[1])]))).pooler_output.shape)
