"""Heat maps for a predictor's own answers."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from emotion_tf import labels
from emotion_tf.drawing.gradcam import WORDS, Mapper, Pulls
from emotion_tf.errors import EmotionError
from emotion_tf.inference.analysis import Analysis
from emotion_tf.inference.predictor import Predictor
from emotion_tf.inference.question import Question
from emotion_tf.labels import Kind, Target
from emotion_tf.manifest import BODY, CONTEXT, PICTURE
from emotion_tf.media import boxes
from emotion_tf.models import saved

_EXPLAINED_PEOPLE = 2


@dataclasses.dataclass(frozen=True)
class Heat:
    """`grid` runs from 0 to 1, over `box`: the part of the picture that the network saw, in fractions."""

    caption: str
    grid: np.ndarray
    box: np.ndarray


class Explainer:
    """Explains the model's first target, or the free `words`, and its scene and expression where it names one.

    For a model of people, it explains the first target of the two largest, in each view.
    """

    def __init__(self, predictor: Predictor, words: Sequence[str] | None = None) -> None:
        self._predictor, manifest = predictor, predictor.manifest
        self._first, directions = manifest.targets[0], None
        self._branches = [target for target in manifest.attributes if target.name in labels.LATE_ATTRIBUTES]
        if free := Question.of(words).words:
            if not predictor.picture:
                raise EmotionError("heat maps of words need a model of whole pictures, such as `picture`")
            directions = predictor.picture.word_scorer(free).directions
            self._first = dataclasses.replace(free, name=WORDS)
        self._pulls = Pulls(saved.head(predictor.model), manifest, directions)
        trunks = (predictor.picture or predictor.people).trunks
        shared = {trunk.identity: Mapper(trunk) for trunk in trunks.values()}
        self._mappers = {view: shared[trunk.identity] for view, trunk in trunks.items()}

    def __call__(self, analysis: Analysis) -> list[Heat]:
        if not (reader := self._predictor.picture):
            largest = np.argsort([-boxes.area(subject.box) for subject in analysis.subjects])[:_EXPLAINED_PEOPLE]
            return [heat for person in sorted(largest.tolist()) for heat in self._person(analysis, person)]
        look, attributes = reader.look(), analysis.prediction.attributes or {}
        answers = {self._first: _best(analysis.prediction.scores)}
        answers |= {target: str(attributes[target.name]) for target in self._branches if attributes[target.name]}
        found = self._pulls(analysis.features[look], {t.name: _contrast(t, answer) for t, answer in answers.items()})
        # A branch with a stage of its own is explained there.
        vectors = [t.name if t in self._branches and t.name in found[t.name] else "pooled" for t in answers]
        pulls = [(vector, found[target.name][vector]) for target, vector in zip(answers, vectors, strict=True)]
        grids = self._mappers[PICTURE](analysis.pixels(look), analysis.features[look], pulls)
        seen = boxes.as_fractions(np.array(look.framing.box(analysis.size)), analysis.size)
        return [
            Heat(f"{t.name}: {answer}", grid, seen) for (t, answer), grid in zip(answers.items(), grids, strict=True)
        ]

    def _person(self, analysis: Analysis, person: int) -> list[Heat]:
        reader, subject, name = self._predictor.people, analysis.subjects[person], self._first.name
        answer, heats = _best((analysis.prediction.people or [])[person].scores), []
        pulls = self._pulls(reader.head_inputs(analysis, person), {name: _contrast(self._first, answer)})[name]
        for view, look in reader.views(analysis, person).items():
            if (box := {CONTEXT: np.array([0, 0, 1, 1]), BODY: subject.box}.get(view, subject.face_box)) is not None:
                (grid,) = self._mappers[view](analysis.pixels(look), analysis.features[look], [("pooled", pulls[view])])
                heats.append(Heat(f"person {person + 1}, {view}: {answer}", grid, box))
        return heats


def _best(scores: dict[str, float] | None) -> str:
    return max(scores, key=scores.__getitem__) if scores else "higher"


def _contrast(target: Target, answer: str) -> np.ndarray:
    """Weights on the logits. Softmax ignores what all classes share, so the mean logit is taken off."""
    if target.kind is Kind.NUMBER:
        return np.ones(1, np.float32)
    chosen = np.array([name == answer for name in target.classes], np.float32)
    return chosen - chosen.mean() if target.kind is Kind.CLASS else chosen
