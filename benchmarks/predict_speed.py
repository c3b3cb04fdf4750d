"""The Python interface beside SigLIP 2 in transformers, and beside its float export in ONNX Runtime.

The peers run the trunk alone; ours runs the head too, and builds the results.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path

import av
import torch
from PIL import Image

import emotion_tf
from benchmarks import measure, siglip2_peer
from emotion_tf.engines.runtime import onnxruntime
from emotion_tf.inference.analysis import Job
from emotion_tf.media import video
from emotion_tf.system import framework

FOLDERS = {(160, 120): 24, (640, 480): 24, (4032, 3024): 16, (8000, 6000): 8}
FRAMES, FRAME_RATE, SCORED_RATE = 240, 30, 2


def main(scratch: Path) -> None:
    ours, peer = emotion_tf.load(engine="int8"), siglip2_peer.load()
    with warnings.catch_warnings(action="ignore"):
        example = (torch.zeros(siglip2_peer.BATCH_SIZE, 3, 224, 224),)
        torch.onnx.export(peer, example, scratch / "float.onnx", input_names=["pixels"], dynamo=False)
    exported = onnxruntime.InferenceSession(scratch / "float.onnx")

    for size, count in FOLDERS.items():
        paths = measure.write_photos(scratch / f"{size[0]}", count * measure.SCALE, size)
        jobs = {
            "emotion-tf": lambda paths=paths: ours.predict(paths),
            "transformers": lambda paths=paths: siglip2_peer.embed(peer, paths),
            "ONNX Runtime, float": lambda paths=paths: [
                exported.run(None, {"pixels": batch.numpy()}) for batch in siglip2_peer.batches(paths)
            ],
        }
        measure.print_ratios(f"JPEGs of {size[0]}x{size[1]}, for each photo", measure.side_by_side(jobs), len(paths))

    clip, scene = scratch / "clip.mp4", measure.photo((1600, 720), 0)
    with video.writing(clip) as add:
        for index in range(FRAMES):
            add(scene.crop((index, 0, index + 1280, 720)), index / FRAME_RATE)
    jobs = {
        "emotion-tf": lambda: ours.predict(clip, fps=SCORED_RATE),
        "PyAV and transformers": lambda: siglip2_peer.embed(peer, sampled(clip)),
    }
    measure.print_ratios(
        "720p video, for each scored frame", measure.side_by_side(jobs), FRAMES * SCORED_RATE // FRAME_RATE
    )

    framework.configure()
    from emotion_tf.drawing.explainer import Explainer

    explain, paths = Explainer(ours), sorted((scratch / "640").iterdir())[:16]
    jobs = {
        "emotion-tf": lambda: list(map(explain, ours.analyse(map(Job, paths)))),
        "transformers": lambda: siglip2_peer.heat_maps(peer, paths, 3),
    }
    measure.print_ratios("Three heat maps, for each photo", measure.side_by_side(jobs), len(paths))


def sampled(clip: Path) -> Iterator[Image.Image]:
    with av.open(clip) as file:
        frames = enumerate(file.decode(video=0))
        yield from (frame.to_image() for index, frame in frames if index % (FRAME_RATE // SCORED_RATE) == 0)


if __name__ == "__main__":
    measure.in_scratch(main)
