"""`predict` beside SigLIP 2 in transformers, and beside its float export in ONNX Runtime.

The peers run the trunk alone; ours runs the head too, and builds the results.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import torch

import emotion_tf
from benchmarks import measure, siglip2_peer
from emotion_tf.engines.runtime import onnxruntime

FOLDERS = {"640x480": ((640, 480), 32), "1600x1200": ((1600, 1200), 32), "4032x3024": ((4032, 3024), 16)}


def main(scratch: Path) -> None:
    ours, peer = emotion_tf.load(engine="int8"), siglip2_peer.load()
    with warnings.catch_warnings(action="ignore"):
        example = (torch.zeros(siglip2_peer.BATCH_SIZE, 3, 224, 224),)
        torch.onnx.export(peer, example, scratch / "float.onnx", input_names=["pixels"], dynamo=False)
    exported = onnxruntime.InferenceSession(scratch / "float.onnx")

    for name, (size, count) in FOLDERS.items():
        paths = measure.write_photos(scratch / name, count, size)
        jobs = {
            "emotion-tf": lambda paths=paths: ours.predict(paths),
            "transformers": lambda paths=paths: [peer(batch) for batch in siglip2_peer.batches(paths)],
            "ONNX Runtime, float": lambda paths=paths: [
                exported.run(None, {"pixels": batch.numpy()}) for batch in siglip2_peer.batches(paths)
            ],
        }
        with torch.inference_mode():
            measure.print_ratios(f"A folder of {name} JPEGs, for each photo", measure.side_by_side(jobs), count)

    photo = scratch / "1600x1200/0.jpg"
    commands = {
        "emotion-tf": [sys.executable, "-m", "emotion_tf.bin.predict", photo],
        "transformers": [sys.executable, "-m", "benchmarks.siglip2_peer", photo],
    }
    processes = {name: lambda c=c: measure.process_cost(c, HF_HUB_OFFLINE="1") for name, c in commands.items()}
    measure.print_ratios("One photo, whole process", measure.side_by_side(processes))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
