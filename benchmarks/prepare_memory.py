"""Peak memory of `prepare` as the data grows tenfold."""

import sys
import tempfile
from pathlib import Path

from benchmarks import measure


def main(scratch: Path) -> None:
    photos = [path.read_bytes() for path in measure.write_photos(scratch / "photos", 20, (640, 480))]
    for count in (2_000, 20_000):
        source = scratch / str(count)
        for index in range(count):
            (folder := source / f"class{index % 8}").mkdir(parents=True, exist_ok=True)
            (folder / f"{index}.jpg").write_bytes(photos[index % 20] + bytes(str(index), "ascii"))  # All differ.
        megabytes = sum(path.stat().st_size for path in source.glob("*/*")) / 2**20
        command = [sys.executable, "-m", "emotion_tf.bin.prepare", f"--source={source}", f"--records={source}.out"]
        cost = measure.process_cost(command)
        print(f"{count} photos, {megabytes:.0f} MB on disk: {cost.megabytes:.0f} MB, {cost.seconds:.0f} s", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
