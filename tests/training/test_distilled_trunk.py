import dataclasses
import json

import numpy as np
import pytest

from emotion_tf.backbones import adapters, registry, siglip2_variants
from emotion_tf.engines import words
from emotion_tf.engines.int8 import Int8Engine
from emotion_tf.errors import EmotionError
from emotion_tf.framing import Framing
from emotion_tf.manifest import BODY, CONTEXT, FACE, Trunk
from emotion_tf.media import images
from emotion_tf.models import fast
from emotion_tf.models.stored import ModelFolder
from tests import siglip


@pytest.fixture
def tiny(monkeypatch, tmp_path):
    """Puts a tiny teacher and student in the table. Returns where the student looks for its adapters."""
    teacher = siglip2_variants.Variant(siglip.checkpoint(siglip.reference()), siglip.SHAPE, merged_blocks=1)
    file, smaller = tmp_path / "run" / adapters.FILE_NAME, dataclasses.replace(siglip.SHAPE, image_size=24)
    student = siglip2_variants.Variant(teacher.checkpoint, smaller, 0, file)
    for name, variant in ((registry.DEFAULT, teacher), (registry.FAST, student)):
        monkeypatch.setitem(siglip2_variants.VARIANTS, name, variant)
        monkeypatch.setitem(registry.BACKBONES, name, variant.backbone())
    return file


def embedded(name, paths):
    trunk = registry.frozen_trunk(name)
    found = Int8Engine(registry.pinned_trunk(trunk)).map(
        lambda path: (None, {"pixels": trunk.framing.pixels(images.decode(path).image)}), paths
    )
    return np.stack([outputs["pooled"] for _, outputs in found])


def test_the_student_comes_to_give_the_teachers_features(cli, tiny, class_folders, people_records):
    data = [f"--data={class_folders}", f"--data={people_records.path}"]
    command = ["train", "--flagfile=fast_trunk", *data, f"--run={tiny.parent}", "--epochs=12", "--learning_rate=0.003"]
    cli(*command)

    record = json.loads((tiny.parent / "training.json").read_text())
    losses = record["losses_by_epoch"]["pooled"]
    assert losses[-1] < losses[0] / 3 and record["held_out_cosines"]["pooled"] > 0.95
    paths = sorted(class_folders.glob("*/*.jpg"))
    theirs, ours = embedded(registry.DEFAULT, paths), embedded(registry.FAST, paths)
    centred = [words.unit(each - theirs.mean(axis=0)) for each in (theirs, ours)]
    assert np.vecdot(*centred).mean() > 0.8
    assert "--overwrite" in cli(*command, status=2).err


def test_only_views_on_the_frozen_default_trunk_move(tiny):
    tiny.parent.mkdir()
    tiny.write_bytes(b"only its checksum is read")
    people, usual, quick = ModelFolder.open("people"), registry.frozen_trunk(), registry.frozen_trunk(registry.FAST)

    def model(trunks, *files):
        manifest = dataclasses.replace(people.manifest, trunks=trunks)
        return dataclasses.replace(people, manifest=manifest, checksums=dict.fromkeys(files, ""))

    trunks = {CONTEXT: usual, BODY: usual, FACE: Trunk(registry.DEFAULT, Framing(32, face=True))}
    moved = fast.on_fast_trunk(model(trunks))
    assert moved.manifest.trunks == trunks | {CONTEXT: quick, BODY: quick}
    assert fast.on_fast_trunk(moved) == moved
    assert fast.on_fast_trunk(model(trunks, "body.safetensors")).manifest.trunks == trunks | {CONTEXT: quick}
    for refused in (model({BODY: usual}, "body.safetensors"), model({BODY: Trunk("resnet18", Framing(224))})):
        with pytest.raises(EmotionError, match="--fast needs"):
            fast.on_fast_trunk(refused)
