import csv
import shutil

import numpy as np
import pytest
from PIL import Image
from scipy import io

from emotion_tf import labels
from emotion_tf.data import preparing, rows
from emotion_tf.errors import EmotionError
from emotion_tf.tfrecords import layouts
from emotion_tf.training.material import Material
from tests import emotic

OPTIONS, NAN = layouts.SourceOptions(), np.nan


def structs(*items):
    """A MATLAB struct array. One of a single element loads as a bare struct."""
    return np.array([tuple(item.values()) for item in items], [(name, object) for name in items[0]])


def person(box, names, ratings, combined=False):
    cells, vad = np.array(names, object), dict(zip(labels.DIMENSIONS, ratings, strict=True))
    found = {"body_bbox": np.array(box, float), "annotations_categories": structs({"categories": cells})}
    found |= {"annotations_continuous": structs(vad), "gender": "Male", "age": "Teenager"}
    if combined:  # The single raters' labels must not be the ones used.
        found["annotations_categories"] = structs(*[{"categories": np.array(["Pain"], object)}] * 2)
        found["annotations_continuous"] = structs(*[dict.fromkeys(labels.DIMENSIONS, 1.0)] * 2)
        found |= {"combined_categories": cells, "combined_continuous": structs(vad)}
    return found


def entry(name, *people, folder="mscoco/images", size=(("n_col", 128), ("n_row", 96))):
    return {"filename": name, "folder": folder, "image_size": structs(dict(size)), "person": structs(*people)}


@pytest.fixture
def original(tmp_path):
    for seed, name in enumerate(["mscoco/images/a.jpg", "mscoco/images/b.jpg", "emodb_small/images/c.jpg"]):
        (tmp_path / "emotic" / name).parent.mkdir(parents=True, exist_ok=True)
        emotic.picture(["green", "blue"], seed).convert("L" if seed == 1 else "RGB").save(tmp_path / "emotic" / name)
    (tmp_path / "emotic/mscoco/images/damaged.jpg").write_bytes(b"\xff\xd8\xff")
    fine = person([6, 8, 56, 88], ["Peace"], [5, 6, 7])
    arrays = {
        "train": [
            entry("a.jpg", fine, person([100, -5, 140, 48], ["Anger", "Doubt/Confusion"], [NAN, 2, 3])),
            entry("b.jpg", person([200, 0, 220, 9], ["Fear"], [1, 1, 1]), fine),
            entry("damaged.jpg", fine),
            entry("absent.jpg", fine, fine),
        ],
        "val": [
            entry("a.jpg", person([6, 8, 56, 88], ["Fear"], [2, 3, 4], True)),
            entry(
                "c.jpg",
                person([100, 8, 126, 88], ["Esteem", "Peace"], [4, 5, 6], True),
                folder="emodb_small/images",
                size=(("n_row", 96), ("n_col", 128)),
            ),
        ],
        "test": [entry("b.jpg", person([6, 8, 56, 88], [], [7, 7, 7], True))],
    }
    (tmp_path / "Annotations").mkdir()
    io.savemat(tmp_path / "Annotations/Annotations.mat", {split: structs(*each) for split, each in arrays.items()})
    return tmp_path


def people_in(made, split):
    """(file, box in pixels, categories, ratings), sorted."""
    found = []
    for record in made.stream(split).as_numpy_iterator():
        for row, box in enumerate(record["people"]["box"]):
            ticks = record["labels"]["emotions"][row]
            names = None if np.isnan(ticks).all() else [c for c, x in zip(labels.CATEGORIES, ticks, strict=True) if x]
            ratings = [str(record["labels"][name][row, 0]) for name in labels.DIMENSIONS]
            found.append(
                (record["path"].decode().split("/")[-1], np.rint(box * [128, 96, 128, 96]).tolist(), names, ratings)
            )
    return sorted(found)


def test_annotations_mat_with_every_trap(original):
    made = preparing.open_or_prepare(original, OPTIONS)
    assert people_in(made, "train") == [
        ("a.jpg", [6, 8, 56, 88], ["Peace"], ["5.0", "6.0", "7.0"]),
        ("a.jpg", [100, 0, 128, 48], ["Anger", "Doubt/Confusion"], ["nan", "2.0", "3.0"]),
        ("b.jpg", [6, 8, 56, 88], ["Peace"], ["5.0", "6.0", "7.0"]),
    ]
    assert people_in(made, "val")[1] == ("c.jpg", [100, 8, 126, 88], ["Esteem", "Peace"], ["4.0", "5.0", "6.0"])
    assert people_in(made, "test") == [("b.jpg", [6, 8, 56, 88], None, ["7.0"] * 3)]
    assert made.sizes == {"train": 3, "val": 2, "test": 1} and sum(n for _, n in made.shards("train")) == 2
    assert (made.skipped["missing"], made.skipped["box outside the picture"], sum(made.skipped.values())) == (2, 1, 4)
    assert {"without a category": 1, "without a full VAD rating": 1}.items() < made.remarks.items()
    assert (
        made.remarks["with a box clipped to the picture"] == made.remarks["of val in pictures that train has too"] == 1
    )
    (calibration,) = Material.of([made], 0.1).calibration
    assert calibration.labels["valence"][calibration.kept].tolist() == [[4]]


def test_archives_that_unpack_into_a_folder_of_their_own_name(original):
    expected = layouts.read("emotic", original, OPTIONS).examples
    for name in ("Annotations", "emotic"):
        (original / name).rename(original / "moved")
        (original / name).mkdir()
        (original / "moved").rename(original / name / name)
    assert layouts.read(layouts.layout_of(original), original, OPTIONS).examples == expected


def test_the_converters_csv_gives_each_person_their_own_face(people_records):
    assert people_in(people_records, "val")[:2] == [
        ("val0.jpg", emotic.BOXES[0], ["Doubt/Confusion", "Sadness"], ["2.0", "3.0", "4.0"]),
        ("val0.jpg", emotic.BOXES[1], ["Happiness", "Pleasure"], ["9.0", "7.0", "6.0"]),
    ]
    record = next(people_records.stream("val").as_numpy_iterator())
    np.testing.assert_allclose(
        record["people"]["face_box"] * [128, 96, 128, 96], [[19, 10, 43, 34], [NAN] * 4], atol=1.5
    )
    assert list(map(len, record["people"]["face"])) == [48 * 48, 0]


def test_a_spreadsheets_copy_of_the_csv_reads_alike(tmp_path):
    clean = layouts.read("emotic", emotic.write(tmp_path), OPTIONS)
    for file in tmp_path.glob("*.csv"):
        table = [[cell.upper() if i == 5 else cell for i, cell in enumerate(row)] for row in csv.reader(file.open())]
        header, rows = [name.replace("_", " ") for name in table[0]], [[*row[:-1], f"{row[-1]}."] for row in table[1:]]
        with file.open("w", encoding="utf-8-sig", newline="") as saved:
            csv.writer(saved, delimiter=";").writerows([["EMOTIC labels"], header, *rows])
    assert layouts.layout_of(tmp_path) == "emotic"
    assert layouts.read("emotic", tmp_path, OPTIONS).examples == clean.examples


def test_kaggles_csv_and_arrays(tmp_path):
    for name in ("img_arrs", "annots_arrs"):
        (tmp_path / name).mkdir()
    image = emotic.picture(["green", "blue"], 0)
    header = [
        "Filename",
        "Width",
        "Height",
        "Age",
        "Gender",
        "Valence",
        "Arousal",
        "Dominance",
        *labels.CATEGORIES[::-1],
    ]
    table = [[*header, "X_min", "Y_min", "X_max", "Y_max", "Arr_name", "Crop_name"]]
    for index, (box, name) in enumerate(zip(emotic.BOXES, ["Affection", "Doubt/Confusion"], strict=True)):
        np.save(tmp_path / f"img_arrs/arr{index}.npy", np.asarray(image.resize((8, 8))))
        np.save(tmp_path / f"img_arrs/crop{index}.npy", np.asarray(image.crop(box).resize((128, 128))))
        ticks = [float(each == name) for each in header[8:]]
        table.append(["a.jpg", 128, 96, "Kid", "Male", 3, 4, "", *ticks, *box, f"arr{index}.npy", f"crop{index}.npy"])
    for name, lines in (("train", table), ("extra_train", table[:2])):
        with (tmp_path / f"annots_arrs/annot_arrs_{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(lines)
    assert len(layouts.read("emotic", tmp_path / "annots_arrs/annot_arrs_extra_train.csv", OPTIONS).examples) == 1
    made = preparing.open_or_prepare(tmp_path, OPTIONS)
    assert people_in(made, "train") == [
        ("arr0.npy", emotic.BOXES[0], ["Affection"], ["3.0", "4.0", "nan"]),
        ("arr0.npy", emotic.BOXES[1], ["Doubt/Confusion"], ["3.0", "4.0", "nan"]),
    ]
    # At 8 pixels a side the face is gone, so it can only have come from the body's own array.
    assert rows.Rows.of(made, "train").faces.tolist() == [True, False]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda root: shutil.rmtree(root / "emotic"), "found none"),
        (lambda root: (root / "Annotations.mat").write_text("no"), "not laid out as EMOTIC's"),
        (
            lambda root: (root / "val.csv").write_text((root / "val.csv").read_text().replace("Sadness", "Glee")),
            "line 2.*Glee",
        ),
        (
            lambda root: (root / "val.csv").write_text((root / "val.csv").read_text().replace("[6, 8", "[six, 8")),
            "line 2.*six",
        ),
        (lambda root: [file.unlink() for file in root.glob("*.csv")], "expected EMOTIC's Annotations.mat"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, damage, cause):
    damage(emotic.write(tmp_path))
    with pytest.raises(EmotionError, match=cause):
        layouts.read("emotic", tmp_path, OPTIONS)


def test_the_contact_sheet_shows_picture_body_and_face(cli, people_records, tmp_path):
    source = people_records.path.with_name("source")
    cli("prepare", f"--source={source}", f"--records={people_records.path}", f"--contact_sheet={tmp_path}/s.png")
    sheet = Image.open(tmp_path / "s.png")
    red, green, blue = sheet.getpixel((240, 120))
    assert red < 30 and max(green, blue) > 100 and sheet.getpixel((360, 40))[0] == pytest.approx(76, abs=10)
