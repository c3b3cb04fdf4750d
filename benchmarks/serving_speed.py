"""The server on loopback beside `predict`, a soak with bad requests, and the SavedModel beside transformers."""

import base64
import collections
import concurrent.futures
import json
import subprocess
import sys
from pathlib import Path

import psutil
import requests

import emotion_tf
from benchmarks import measure, siglip2_peer
from emotion_tf.system import framework

CLIENTS, PHOTOS, SOAK = 16, 64 * measure.SCALE, 2000
REST = "/v1/models/picture:predict"


def served(paths: list[Path]) -> None:
    command, model = [sys.executable, "-m", "emotion_tf.bin.serve", "--port=0"], emotion_tf.load()
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        concurrent.futures.ThreadPoolExecutor(CLIENTS) as clients,
    ):
        try:
            url, files = server.stdout.readline().split()[-1], [path.read_bytes() for path in paths]

            def send(batch: list[tuple[str, bytes]]) -> collections.Counter[int]:
                return collections.Counter(clients.map(lambda x: requests.post(url + x[0], x[1]).status_code, batch))

            uploads = [("/predict", file) for file in files]
            encoded = ({"instances": [{"b64": base64.b64encode(file).decode()}]} for file in files)
            rest = [(REST, json.dumps(body).encode()) for body in encoded]
            jobs = {"server, uploads": lambda: send(uploads), "server, REST": lambda: send(rest)}
            seconds = measure.side_by_side({"predict": lambda: model.predict(paths), **jobs})
            print(f"{CLIENTS} clients, as a share of predict's throughput")
            for name in jobs:
                print(f"  {name:<34}{seconds['predict'] / seconds[name]:10.0%}")

            bad = [
                ("/predict", files[0][:5000]),
                ("/predict", b""),
                ("/predict", b"not a picture" * 9999),
                (REST, b"{"),
            ]
            bad += [(REST, b'{"instances": [{"b64": "AAAA"}]}'), ("/v1/models/other:predict", b"{}")]
            mixed = [
                request
                for index in range(SOAK // 8)
                for request in (uploads[index % PHOTOS], rest[index % PHOTOS], *bad)
            ]
            for start in range(0, SOAK, SOAK // 4):
                statuses = send(mixed[start : start + SOAK // 4])
                megabytes = psutil.Process(server.pid).memory_info().rss >> 20
                print(f"Soak, to request {start + SOAK // 4}: {dict(statuses)}, {megabytes} MB", flush=True)
        finally:
            server.kill()


def exported(paths: list[Path], folder: Path) -> None:
    subprocess.run([sys.executable, "-m", "emotion_tf.bin.export", f"--output={folder}"], check=True)
    framework.load_for_backbones()
    import tensorflow as tf

    model, peer = tf.saved_model.load(folder / "1"), siglip2_peer.load()
    files, step = [path.read_bytes() for path in paths], siglip2_peer.BATCH_SIZE
    serve = model.signatures["serving_default"]
    jobs = {
        "SavedModel": lambda: [serve(image_bytes=files[start : start + step]) for start in range(0, len(files), step)],
        "transformers": lambda: siglip2_peer.embed(peer, paths),
    }
    measure.print_ratios("Batches of eight, for each photo", measure.side_by_side(jobs), len(paths))


def main(scratch: Path) -> None:
    paths = measure.write_photos(scratch / "photos", PHOTOS, (1024, 768))
    served(paths)
    exported(paths[:16], scratch / "export")


if __name__ == "__main__":
    measure.in_scratch(main)
