import dataclasses
import importlib
import inspect
import io

import numpy as np
import pytest
from PIL import Image

import emotion_tf
from emotion_tf.api import flagfiles, keywords
from emotion_tf.media import video
from emotion_tf.training.recipe import Recipe
from tests import emotic, pictures


def flags_of(command):
    return importlib.import_module(f"emotion_tf.bin.{command}").FLAGS


@pytest.mark.parametrize(
    ("command", "more"),
    [
        ("train", keywords.TrainKeywords),
        ("evaluate", keywords.SourceKeywords),
        ("audit", keywords.SourceKeywords),
        ("export", None),
    ],
)
def test_the_keywords_are_the_flags(command, more):
    named = {*inspect.signature(getattr(emotion_tf, command)).parameters, *(more.__optional_keys__ if more else ())}
    assert named - {"keywords", "flagfile"} == set(flags_of(command)) and command in dir(emotion_tf)


def test_python_trains_evaluates_and_embeds(class_folders, tmp_path):
    run = emotion_tf.train(class_folders, tmp_path / "run", branches=[], class_mix={"temple": 1, "flower": 2})
    report = emotion_tf.evaluate(data=class_folders, model=run, split="all", output=tmp_path / "report.json")
    assert (report["examples"], report["targets"]["emotion"]["top1"]) == (24, 1)
    assert "--class_mix=temple:1.0,flower:2.0\n" in (run / "flags.txt").read_text()

    temple, bad, flower, again = emotion_tf.load(run).embed([pictures.TEMPLE, b"", pictures.FLOWER, pictures.TEMPLE])
    assert temple.shape == (768,) and np.isnan(bad).all()
    assert np.corrcoef(temple, flower)[0, 1] < 0.9 < np.corrcoef(temple, again)[0, 1]
    assert emotion_tf.load(run).embed(class_folders / "flower").shape == (12, 768)


def test_a_flagfile_reads_as_the_binary_reads_it_and_survives_being_written(tmp_path):
    flags = flags_of("train")
    for file in sorted(flagfiles.INSTALLED.glob("*.flags")):
        flags.unparse_flags()
        flags(["train", f"--flagfile={file}"])
        recipe = keywords.settings(Recipe, flagfiles.read(file.stem))
        assert recipe == keywords.settings(Recipe, flags.flag_values_dict())
        (tmp_path / "again").write_text(flagfiles.text({"data": [], **dataclasses.asdict(recipe)}))
        assert keywords.settings(Recipe, flagfiles.read(tmp_path / "again")) == recipe


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"epochs": 0}, "1 or more"),
        ({"epochs": 2.5}, "--epochs cannot be 2.5"),
        ({"optimizer": "lion"}, "among adamw"),
        ({"fine_tune": "perhaps"}, "--fine_tune cannot be"),
        ({"loss_weights": [1, 2]}, "4 numbers"),
    ],
)
def test_a_bad_keyword_is_named_before_any_work(tmp_path, given, cause):
    with pytest.raises(emotion_tf.EmotionError, match=cause):
        emotion_tf.train("absent", tmp_path / "run", **given)
    with pytest.raises(TypeError, match="epoch"):
        emotion_tf.train("absent", tmp_path / "run", epoch=3)


def test_a_frame_has_a_row_for_each_picture_or_each_person():
    found = [emotion_tf.predict(emotic.picture(["green", "blue"], 0), boxes=given) for given in (emotic.BOXES, [])]
    found.append(emotion_tf.Prediction("cut\udce9.jpg", error="cut short"))
    frame, people = emotion_tf.to_frame(found), emotion_tf.to_frame(found, people=True)
    assert frame["people"].tolist()[:2] == [2, 0] and frame["error"].tolist()[2] == "cut short"
    assert frame["scores.awe"][0] == found[0].scores["awe"]
    assert people["person.box.x1"].tolist() == [6, 68] and people["person.valence"][1] == found[0].people[1].valence


def test_a_prediction_draws_itself_in_a_notebook_from_a_path_an_array_or_a_videos_frame(tmp_path):
    with video.writing(clip := tmp_path / "clip.mp4") as add:
        for second, colour in enumerate(("red", "blue")):
            add(Image.new("RGB", (64, 64), colour), second)
    array = np.asarray(Image.open(pictures.FLOWER))
    for picture, found in [
        *((each, emotion_tf.predict(each)) for each in (pictures.TEMPLE, array)),
        (clip, emotion_tf.predict(clip)[1]),
    ]:
        shown, drawn = (
            np.asarray(Image.open(io.BytesIO(found._repr_jpeg_())), float),
            np.asarray(emotion_tf.draw(picture, found)),
        )
        assert np.abs(shown - drawn).mean() < 5 and "_picture" not in found.to_dict()
    assert drawn[100, 100].argmax() == 2
    assert emotion_tf.Prediction("moved.jpg")._repr_jpeg_() is None
