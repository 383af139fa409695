"""The objective that adds nothing to the solver's own choice loss."""

from rpmbench import Objective, hookimpl


class Choice(Objective):
    name = "choice"
    summary = "Learn from the answers alone"


@hookimpl
def rpmbench_objectives() -> list[Objective]:
    return [Choice()]
