"""The tasks by name, and the one that a recipe means where it names none."""

from emotion_tf.training.recipe import Recipe
from emotion_tf.training.tasks import (
    a4net_head,
    a4net_whole,
    distilled_trunk,
    face,
    linear_probe,
    mbn_adapted,
    mbn_published,
)
from emotion_tf.training.tasks.task import Task

_TASKS: dict[str, type[Task]] = {
    "a4net_head": a4net_head.A4NetHead,
    "a4net_whole": a4net_whole.A4NetWhole,
    "linear_probe": linear_probe.LinearProbe,
    "mbn_published": mbn_published.MbnPublished,
    "mbn_adapted": mbn_adapted.MbnAdapted,
    "face": face.Face,
    "distilled_trunk": distilled_trunk.DistilledTrunk,
}


def task_for(recipe: Recipe, of_people: bool) -> Task:
    return _TASKS[_implied(recipe, of_people) if recipe.task == "auto" else recipe.task](recipe)


def _implied(recipe: Recipe, of_people: bool) -> str:
    if recipe.probe:
        return "linear_probe"
    if not of_people:
        return "a4net_whole" if recipe.trains_trunk else "a4net_head"
    if recipe.fusion != "auto":
        return f"mbn_{recipe.fusion}"
    return "mbn_published" if recipe.trains_trunk or recipe.train_branches else "mbn_adapted"
