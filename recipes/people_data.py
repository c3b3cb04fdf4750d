"""Writes the table of model-labelled people that `people` learns: `python recipes/people_data.py IN.csv OUT.csv`.

Their arousal is spread far wider than people rate it. It may teach, but must not set the scale, so val's is blanked.
"""

import os
import sys
from pathlib import Path

import pandas


def main(source: Path, output: Path) -> None:
    table = pandas.read_csv(source)
    table["path"] = [os.path.relpath(source.parent / path, output.parent) for path in table["path"]]
    table["arousal"] = table["arousal"].where(table["split"] == "train")
    table.to_csv(output, index=False)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
