"""Whatever happened to a store, a command refuses clearly or says what it would in an empty one."""

import os
import random
import shutil
from collections import Counter

import pytest

import rpmbench
from rpmbench import UserError
from rpmbench.store import Store
from tests.projects import train, write
from tests.rpmbench.engine.test_same_run import interrupt

# The last two keep the first one's id.
VERSIONS = [
    {},
    {"returned": "scores  # harmless"},
    {"returned": "-scores"},
    {"sign": -1},
    {"shift": 0.5},
]
SCORING = [1, 1, -1, -1, 1]  # versions with the same number score given weights alike
ACTIONS = {"edit": 8, "run": 6, "interrupt": 4, "force": 1, "evaluate": 3, "move": 1}
HISTORIES, LENGTH = int(os.environ.get("RPMBENCH_HISTORIES", 1)), 40


def scores(store, result):
    return Store(store).load(result.id, "test", ["scores"]).scores.values.tolist()


@pytest.fixture(scope="module")
def truth(tmp_path_factory):
    """For each version, the test scores that it gives in an empty store."""
    projects = [write(tmp_path_factory.mktemp("alone"), **version) for version in VERSIONS]
    found = [scores(project / "results", train(project)) for project in projects]
    assert len({str(each) for each in found}) == 3
    return found


class History:
    def __init__(self, folder, truth, rng):
        self.project, self.truth, self.rng = write(folder / "0"), truth, rng
        self.version, self.trained_as, self.tried = 0, {}, set()

    @property
    def store(self):
        return self.project / "results"

    def edit(self):
        self.version = self.rng.randrange(len(VERSIONS))
        write(self.project, **VERSIONS[self.version])

    def move(self):
        self.project = shutil.move(self.project, self.project.with_name(f"{self.project.name}0"))

    def run(self, start=train, force=False):
        self.tried.add(str(self.truth[self.version]))
        try:
            result = start(self.project, force=force)
        except KeyboardInterrupt:
            return "interrupted"
        except UserError as refusal:
            assert "--force" in str(refusal)  # noqa: PT017
            assert len(self.tried) > 1
            assert not force
            return "refused"
        assert scores(self.store, result) == self.truth[self.version]
        assert not (force and result.id in self.trained_as)
        outcome = "reused" if result.id in self.trained_as else "trained"
        self.trained_as.setdefault(result.id, self.version)
        return outcome

    def force(self):
        return self.run(force=True)

    def interrupt(self):
        return self.run(interrupt, force=self.rng.random() < 0.5)

    def evaluate(self):
        if not self.trained_as:
            return None
        id, version = self.rng.choice(list(self.trained_as.items()))
        if SCORING[version] != SCORING[self.version]:
            with pytest.raises(UserError, match="no longer behaves"):
                rpmbench.eval(id, device="cpu", store=self.store)
            return "not evaluated"
        evaluated = rpmbench.eval(id, device="cpu", store=self.store)
        assert scores(self.store, evaluated) == self.truth[version]
        return "evaluated"


def test_any_history_gives_what_an_empty_store_would_or_a_refusal(tmp_path, truth):
    outcomes = Counter()
    for seed in range(HISTORIES):
        history = History(tmp_path / str(seed), truth, rng := random.Random(seed))
        for action in rng.choices(list(ACTIONS), list(ACTIONS.values()), k=LENGTH):
            outcomes[getattr(history, action)() or action] += 1
        counted = [id for row in rpmbench.table(store=history.store) for id in row.ids]
        assert 1 <= len(history.trained_as.keys() & counted) <= 2  # one for each source
    happened = {"trained", "reused", "refused", "interrupted", "evaluated", "not evaluated", "move"}
    assert happened <= set(outcomes), outcomes
