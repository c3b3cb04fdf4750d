"""The Python interface on either trunk, beside SigLIP 2 in transformers, and its export in ONNX Runtime and OpenVINO.

The peers run the trunk alone; ours runs the head too, and builds the results.
"""

import functools
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import av
import torch
from PIL import Image

import emotion_tf
from benchmarks import measure, openvino_peer, siglip2_peer
from emotion_tf.engines.runtime import onnxruntime
from emotion_tf.inference.analysis import Job
from emotion_tf.inference.predictor import Predictor
from emotion_tf.media import video
from emotion_tf.models import fast
from emotion_tf.system import framework

FOLDERS = {(160, 120): 24, (640, 480): 24, (4032, 3024): 16, (8000, 6000): 8}
FRAMES, FRAME_RATE, SCORED_RATE = 240, 30, 2
OURS, FAST = "emotion-tf", "emotion-tf, fast"


def main(scratch: Path) -> None:
    ours, peer = emotion_tf.load(engine="int8"), siglip2_peer.load()
    models = {OURS: ours, FAST: Predictor(fast.on_fast_trunk(ours.model), "int8")}
    with warnings.catch_warnings(action="ignore"):
        example = (torch.zeros(siglip2_peer.BATCH_SIZE, 3, 224, 224),)
        torch.onnx.export(peer, example, scratch / "float.onnx", input_names=["pixels"], dynamo=False)
    exported = functools.partial(onnxruntime.InferenceSession(scratch / "float.onnx").run, None)
    runtimes = {"ONNX Runtime, float": exported, **openvino_peer.load(scratch / "float.onnx")}

    for size, count in FOLDERS.items():
        paths = measure.write_photos(scratch / f"{size[0]}", count * measure.SCALE, size)
        jobs = {name: functools.partial(model.predict, paths) for name, model in models.items()}
        jobs["transformers"] = functools.partial(siglip2_peer.embed, peer, paths)
        jobs |= {name: functools.partial(in_batches, runtime, paths) for name, runtime in runtimes.items()}
        report(f"JPEGs of {size[0]}x{size[1]}, for each photo", jobs, len(paths))

    clip, scene = scratch / "clip.mp4", measure.photo((1600, 720), 0)
    with video.writing(clip) as add:
        for index in range(FRAMES):
            add(scene.crop((index, 0, index + 1280, 720)), index / FRAME_RATE)
    jobs = {name: functools.partial(model.predict, clip, fps=SCORED_RATE) for name, model in models.items()}
    jobs["PyAV and transformers"] = lambda: siglip2_peer.embed(peer, sampled(clip))
    for name, runtime in runtimes.items():
        jobs[f"PyAV and {name}"] = lambda runtime=runtime: in_batches(runtime, sampled(clip))
    report("720p video, for each scored frame", jobs, FRAMES * SCORED_RATE // FRAME_RATE)

    framework.configure()
    from emotion_tf.drawing.explainer import Explainer

    paths = sorted((scratch / "640").iterdir())[:16]

    def explained(model: Predictor, explain: Explainer) -> list[object]:
        return list(map(explain, model.analyse(map(Job, paths))))

    jobs = {name: functools.partial(explained, model, Explainer(model)) for name, model in models.items()}
    jobs["transformers"] = lambda: siglip2_peer.heat_maps(peer, paths, 3)
    report("Three heat maps, for each photo", jobs, len(paths))


def report(title: str, jobs: measure.Jobs, items: int) -> None:
    seconds = measure.side_by_side(jobs)
    measure.print_ratios(title, seconds, items)
    measure.print_ratios("The same, against --fast", {FAST: seconds[FAST]} | seconds, items)


def in_batches(runtime: Callable[[dict], object], pictures: Iterable[Path | Image.Image]) -> list[object]:
    return [runtime({"pixels": batch.numpy()}) for batch in siglip2_peer.batches(pictures)]


def sampled(clip: Path) -> Iterator[Image.Image]:
    with av.open(clip) as file:
        frames = enumerate(file.decode(video=0))
        yield from (frame.to_image() for index, frame in frames if index % (FRAME_RATE // SCORED_RATE) == 0)


if __name__ == "__main__":
    measure.in_scratch(main)
