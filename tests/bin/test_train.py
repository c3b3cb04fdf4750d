import json
import shutil

import pytest
from PIL import Image, ImageEnhance

import emotion_tf
from tests import pictures


def report_of(cli, path, *flags):
    cli("evaluate", f"--output={path}", *flags)
    return json.loads(path.read_text())


def test_class_folders_to_a_model_to_a_report(cli, class_folders, tmp_path):
    run, flags = tmp_path / "run", [f"--data={class_folders}", "--val_fraction=0.2", "--test_fraction=0.25"]
    cli("train", *flags, f"--run={run}")
    temple, flower = emotion_tf.load(run).predict([pictures.TEMPLE, pictures.FLOWER])
    assert (temple.emotion, flower.emotion, temple.valence, temple.neutral) == ("temple", "flower", None, None)
    assert temple.attributes["brightness"] > flower.attributes["brightness"]
    assert "--overwrite" in cli("train", *flags, f"--run={run}", status=2).err

    sizes = json.loads((run / "training.json").read_text())["data"][0]["sizes"]
    report = report_of(cli, tmp_path / "report.json", flags[0], f"--model={run}")
    assert (report["examples"], report["overlap"]) == (sizes["test"], {"training": 0, "calibration": 0})
    assert report["targets"]["emotion"]["top1"] == 1
    assert Image.open(tmp_path / "report.confusion.png").width > 300
    assert "already exists" in cli("evaluate", flags[0], f"--output={tmp_path / 'report.json'}", status=2).err

    shutil.copytree(class_folders, tmp_path / "leaky" / "test")
    report = report_of(cli, tmp_path / "leaky.json", f"--data={tmp_path / 'leaky'}", f"--model={run}")
    assert (report["examples"], report["overlap"]) == (24, {"training": sizes["train"], "calibration": sizes["val"]})
    assert "lacks: flower, temple" in cli("evaluate", flags[0], status=2).err


def test_two_tables_with_different_targets_make_one_model(cli, class_folders, tmp_path):
    paths = sorted(class_folders.glob("*/*"))
    tags = [f"{path},{'plant;orange' if 'flower' in path.parts else 'building'}" for path in paths]
    (tmp_path / "tags.csv").write_text("\n".join(["path,tags", *tags, f"{pictures.FLOWER},plant"]))
    # Drawn by their bytes, the splits would hold out the darkest picture, and leave its number to be extrapolated.
    lines = ["path,light/lux,split"]
    for index in range(16):
        ImageEnhance.Brightness(pictures.crop("china.jpg", index)).enhance((index + 1) / 16).save(
            tmp_path / f"{index}.png"
        )
        lines.append(f"{index}.png,{1000.5 + 100 * index},{'val' if index in (5, 10) else 'train'}")
    (tmp_path / "light.csv").write_text("\n".join(lines))
    run = tmp_path / "run"
    outcome = cli("train", f"--data={tmp_path / 'tags.csv'}", f"--data={tmp_path / 'light.csv'}", f"--run={run}")
    assert "tags: several classes of 3" in outcome.err

    flower, dark, bright = emotion_tf.load(run).predict([pictures.FLOWER, tmp_path / "0.png", tmp_path / "15.png"])
    assert (sorted(flower.emotions), flower.emotion) == (["orange", "plant"], None)
    # Fourteen labels move the head about half of the way from their mean, 1750, to the ends, 1000 and 2500.
    assert 1000 < dark.numbers["light/lux"] < 1450 < 2000 < bright.numbers["light/lux"] < 2500
    report = report_of(cli, tmp_path / "r.json", f"--data={tmp_path / 'light.csv'}", f"--model={run}", "--split=all")
    assert report["targets"]["light/lux"]["pearson_r"] > 0.9


def test_the_head_starts_from_the_class_names(cli, class_folders, tmp_path):
    cli(
        "train",
        f"--data={class_folders}",
        f"--run={tmp_path}/run",
        "--learning_rate=0",
        "--epochs=1",
        "--val_fraction=0",
    )
    assert emotion_tf.load(tmp_path / "run").predict(pictures.FLOWER).scores["flower"] > 0.9


def test_the_same_seed_gives_the_same_model(cli, class_folders, tmp_path):
    for name in "ab":
        cli("train", f"--data={class_folders}", f"--run={tmp_path / name}", "--epochs=2", "--batch_size=8")
    assert (tmp_path / "a/head.safetensors").read_bytes() == (tmp_path / "b/head.safetensors").read_bytes()


@pytest.mark.parametrize(
    ("paths", "cause"),
    [
        ([f"only/{i}.jpg" for i in range(5)], "two or more classes"),
        (["test/a/1.jpg", "test/b/2.jpg"], "nothing to train on"),
    ],
)
def test_data_that_cannot_be_learned_is_refused(cli, tmp_path, paths, cause):
    pictures.write(tmp_path / "data", paths)
    assert cause in cli("train", f"--data={tmp_path / 'data'}", f"--run={tmp_path / 'run'}", status=2).err
    assert not (tmp_path / "run").exists()
