"""A plugin that shrinks every budget and split, in whatever process an example starts."""

from rpmbench import Recipe, Task
from rpmbench.tasks.pgm import PgmTask


def shorten(recipe):
    if recipe.steps >= 1_000:  # `check` needs the few hundred steps that it asks for
        vars(recipe)["steps"] = 3


Recipe.__post_init__ = shorten
for task in (Task, PgmTask):
    vars(task.settings).update(train=32, val=8, test=32)
