from emotion_tf.labels import CATEGORIES
from emotion_tf.tfrecords.emotic import EMOTIONS, RATINGS
from emotion_tf.training.tasks import mbn_faces


def test_a_face_speaks_for_its_own_category_and_against_its_opposites_and_a_calm_one_for_nothing():
    angry, happy, neutral = (
        dict(zip(CATEGORIES, row, strict=True)) for row in mbn_faces.leanings(EMOTIONS, ("angry", "happy", "neutral"))
    )
    assert angry["Anger"] > 0 == angry["Engagement"] > angry["Happiness"] and happy["Sadness"] < 0
    assert not any(neutral.values())
    assert [mbn_faces.leanings(target, ("sad",)).item() < 0 for target in RATINGS] == [True, False, False]
