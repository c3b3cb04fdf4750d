"""The peer: SigLIP 2 in transformers, with scikit-learn where something is learned.

As a program it stands beside a command: python -m benchmarks.siglip2_peer predict|labels|train|evaluate PATH
"""

import pickle
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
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


def batches(pictures: Iterable[Path | Image.Image]) -> Iterator[torch.Tensor]:
    processor = transformers.SiglipImageProcessorPil(resample=Image.Resampling.BILINEAR)
    photos = (Image.open(each).convert("RGB") if isinstance(each, Path) else each for each in pictures)
    while some := list(islice(photos, BATCH_SIZE)):
        yield processor(some, return_tensors="pt").pixel_values


@torch.inference_mode()
def embed(model: torch.nn.Module, pictures: Iterable[Path | Image.Image]) -> torch.Tensor:
    return torch.cat([model(batch).pooler_output for batch in batches(pictures)])


def heat_maps(model: torch.nn.Module, paths: Sequence[Path], count: int) -> list[torch.Tensor]:
    """Grad-CAM at the last tokens, for `count` directions."""
    found = []
    for batch in batches(paths):
        tokens = model(batch).last_hidden_state.requires_grad_()
        pooled = getattr(model, "vision_model", model).head(tokens)
        for index in range(count):
            (gradient,) = torch.autograd.grad(pooled[:, index].sum(), tokens, retain_graph=True)
            found.append((tokens * gradient.mean(dim=1, keepdim=True)).sum(dim=2).relu())
    return found


def run(command: str, path: Path) -> object:
    paths = sorted(path.rglob("*.jpg")) if path.is_dir() else [path]
    if command == "predict":
        return embed(load(), paths).shape
    if command == "labels":
        words = transformers.AutoTokenizer.from_pretrained(NAME)(["cozy", "eerie"], padding="max_length", max_length=64)
        with torch.inference_mode():
            whole = transformers.SiglipModel.from_pretrained(NAME)
            return whole(torch.tensor(words["input_ids"]), next(batches(paths))).logits_per_image
    from sklearn import linear_model, metrics

    features, classes, stored = (
        embed(load(), paths).numpy(),
        [each.parent.name for each in paths],
        path.with_name("peer"),
    )
    if command == "train":
        return stored.write_bytes(pickle.dumps(linear_model.LogisticRegression().fit(features, classes)))
    return metrics.classification_report(classes, pickle.loads(stored.read_bytes()).predict(features))


if __name__ == "__main__":
    print(run(sys.argv[1], Path(sys.argv[2])))
