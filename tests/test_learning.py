"""The whole chain, from generated symbols to a stored score, teaches a network something."""

import rpmbench


def test_dio_beats_chance_on_held_out_puzzles_from_answers_alone(store):
    sizes = {"solver.pixels": 40, "task.val": 50, "task.test": 400}
    result = rpmbench.run("dio", task="i-raven-center", steps=180, set=sizes, store=store)
    assert result.accuracy > 0.25  # twice chance, and over seven standard errors above it
