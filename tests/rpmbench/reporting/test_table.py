import csv
import io
import json
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

import rpmbench
from rpmbench import UserError
from rpmbench.store import Store
from tests.rpmbench.commands.test_run import run, tree

NASTY = "=1+1 <b>a|b</b> 50% \\x_{$} #& 模型 é\x1b[31m"


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """Two seeds on all of I-RAVEN, and their puzzles as plain xarray reads them."""
    store = tmp_path_factory.mktemp("store")
    results = [run(store, task="i-raven", seed=seed, set={"task.val": 2}) for seed in (0, 1)]
    return store, results, [tree(store, result)["test"].dataset for result in results]


@pytest.fixture
def table(store, real):
    """The table of a store with a copy of one result for each set of changes."""

    def of(*variants, **options):
        for number, changes in enumerate(variants):
            named = {"id": f"run{number}", "run": f"run{number}", "seed": number, "changed": {}}
            if "accuracy" in changes:
                named["breakdown"] = {"all": {"all": {"accuracy": [changes["accuracy"], 200]}}}
            Store(store).publish(replace(real[1][0], **named | changes), {})
        return rpmbench.table(store=store, **options)

    return of


def mask(test, by, group):
    if group == "all":
        return np.ones(test.sizes["puzzle"], bool)
    if by == "rule":
        factor, value = group.split()
        return (test.rules.sel(factor=factor) == value).any("slot").values
    return (
        test.configuration == group
        if by == "configuration"
        else test.rules.sel(slot=group)[:, 0] != ""
    ).values


@pytest.mark.parametrize(
    ("by", "groups"), [(None, 1), ("configuration", 8), ("component", 3), ("rule", 19)]
)
@pytest.mark.parametrize("metric", ["accuracy", "rule"])
def test_every_aggregate_equals_one_from_the_puzzles_scores(real, by, groups, metric):
    store, _, tests = real
    rows = rpmbench.table(store=store, by=by, metric=metric)
    assert len(rows) == groups
    for row in rows:
        values = []
        for test in (scored.isel(puzzle=mask(scored, by, row.group or "all")) for scored in tests):
            slots = [row.group] if by == "component" and row.group != "all" else ["first", "second"]
            hits = np.concatenate([test[f"rule_accuracy_{slot}"] for slot in slots])
            values.append(
                test.scores.argmax("option") == test.answer
                if metric == "accuracy"
                else hits[~np.isnan(hits)]
            )
        means = [np.mean(np.asarray(seed)) for seed in values]
        assert (row.value, row.deviation) == pytest.approx((np.mean(means), np.std(means, ddof=1)))
        assert (row.seeds, row.n) == (2, len(values[0]))


def test_validation_time_and_the_notebooks_arrays_agree_with_the_runs(real):
    store, results, tests = real
    val = np.mean([tree(store, result)["val"].correct.mean() for result in results])
    assert rpmbench.table(store=store, metric="val")[0].value == pytest.approx(val)
    assert rpmbench.table(store=store, metric="time")[0].value == np.mean(
        [result.seconds for result in results]
    )
    found = rpmbench.load_results(store, puzzles=True).swap_dims(run="seed").sel(seed=1)
    assert np.array_equal(found.scores, tests[1].scores)
    on_grid = tests[1].correct[tests[1].configuration == "3x3"].mean().item()
    assert found.accuracy_by_configuration.sel(configuration="3x3") == pytest.approx(on_grid)


def test_compare_pairs_the_puzzles(real, tmp_path):
    store, results, tests = real
    found = rpmbench.compare(*results, store=store)
    for difference in (found.overall, *found.rules):
        a, b = (test.correct.values[mask(test, "rule", difference.puzzles)] for test in tests)
        assert (difference.n, difference.difference) == pytest.approx(
            (len(a), (a - b).mean()), abs=1e-6
        )
    wins, losses, n = found.only_a + 0.5, found.only_b + 0.5, 112 + 2  # Agresti and Min, 2005
    reach = 1.959964 * np.sqrt(wins + losses - (wins - losses) ** 2 / n) / n
    assert found.overall.interval == pytest.approx(
        ((wins - losses) / n - reach, (wins - losses) / n + reach)
    )
    assert found.only_a == (tests[0].correct > tests[1].correct).sum()

    other = run(shutil.copytree(store, tmp_path / "more"))
    with pytest.raises(UserError, match="not scored on the same puzzles"):
        rpmbench.compare(results[0], other, store=tmp_path / "more")


def test_seeds_are_averaged_and_a_single_one_has_a_binomial_interval(table):
    rows = table(
        {"accuracy": 0.5}, {"accuracy": 0.7}, {"accuracy": 0.9}, {"accuracy": 0.95, "task": "raven"}
    )
    seeds, single = json.loads(rows.render("json"))
    assert (seeds["seeds"], seeds["accuracy"], seeds["deviation"]) == pytest.approx((3, 0.7, 0.2))
    assert single["interval"] == pytest.approx(binomtest(190, 200).proportion_ci(method="wilson"))
    assert "70.0 ± 20.0 (3)  95.0 [91.0, 97.3]" in rows.render()


def test_a_heading_as_wide_as_its_figures_stays_on_one_line(table):
    seeds = [{"accuracy": accuracy, "task": "i-raven-center"} for accuracy in (0.5, 0.51)]
    assert "i-raven-center" in table(*seeds).render()


def test_the_mean_over_tasks_is_taken_seed_by_seed(table):
    cells = [("a", 0, 0.2), ("a", 1, 0.4), ("b", 0, 0.6), ("b", 1, 0.6), ("b", 2, 0.0)]
    variants = ({"task": task, "seed": seed, "accuracy": value} for task, seed, value in cells)
    mean = table(*variants, {"task": "a", "solver": "half"}, average=True)[-1]
    assert (mean.task, mean.solver, mean.values) == (
        "mean of tasks",
        "dio",
        pytest.approx({0: 0.4, 1: 0.5}),
    )
    assert mean.caveats == ["the mean of a, b", "with only the seeds that all have: 0, 1"]


@pytest.mark.parametrize(
    ("changes", "shown"),
    [
        ({"preset": "paper"}, "paper"),
        ({"supervision": "attributes"}, "attributes"),
        ({"data": "files", "train_data": "files"}, "files"),
        ({"exported": True, "train_exported": True}, "not official"),
        ({"changed": {"train.lr": 0.5}}, "train.lr=0.5"),
        ({"recipe": "common"}, "common recipe"),
        ({"code": "abc123"}, "code abc123"),
        ({"model_code": "abc123", "task": "raven"}, "code abc123"),
        ({"fingerprint": "feedface"}, "scored on feedface"),
        ({"train_fingerprint": "feedface"}, "trained on feedface"),
        ({"settings": {}}, "settings"),
    ],
)
def test_nothing_else_shares_a_line_and_the_difference_is_shown(table, changes, shown):
    rows = table({}, changes)
    assert [row.seeds for row in rows] == [1, 1]
    assert len(rows.panels()[0].lines) == 2
    assert shown in rows.render()


def with_rate(real, rate, **changes):
    return {
        "settings": real[1][0].settings | {"train.lr": rate},
        "changed": {"train.lr": rate},
        **changes,
    }


def test_a_setting_can_have_the_columns(table, real):
    (panel,) = table(*(with_rate(real, rate) for rate in (10, 2, 0.5)), by="train.lr").panels()
    assert panel.headers[2:] == [f"i-raven train.lr={rate}" for rate in (0.5, 2, 10)]
    assert len(panel.lines) == 1


def test_settings_are_selected_on_validation_and_never_on_test(table, real):
    (row,) = table(
        with_rate(real, 1, val_accuracy=0.9, accuracy=0.9),
        with_rate(real, 1, val_accuracy=0.1, accuracy=0.9),
        with_rate(real, 2, val_accuracy=0.6, accuracy=0.3),
        select="val",
    )
    assert (row.accuracy, row.chosen) == (0.3, "train.lr=2 (the best of 2 on validation)")


@pytest.mark.parametrize("options", [{}, {"task": "raven"}])
def test_an_evaluation_of_a_run_that_lost_on_validation_is_not_selected(table, real, options):
    loser, winner = (with_rate(real, rate, val_accuracy=rate / 10) for rate in (1, 2))
    rows = table(loser, winner, loser | {"run": "run0", "task": "raven"}, select="val", **options)
    assert [row.ids for row in rows] == ([] if options else [["run1"]])


def test_a_remark_on_one_figure_is_marked_in_its_cell(table):
    (panel,) = table({"task": "a", "left_out": 29}, {"task": "b"}).panels()
    assert [cell.endswith("†1") for cell in panel.lines[0][2:]] == [True, False]
    assert panel.footnotes == ["†1 without 29 puzzles that it had trained on"]


def test_configurations_come_in_the_order_that_papers_use(table):
    tasks = ["raven", "raven-center", "raven-2x2", "raven-ud", "raven-oic", "raven-fair-center"]
    (panel,) = table(*({"task": task} for task in sorted(tasks))).panels()
    assert panel.headers[2:] == tasks


def test_a_filter_that_cannot_match_is_explained(table, capsys):
    assert len(table({"objective": "brando+world"}, objective="world+brando")) == 1
    assert not table(solver="doi")
    assert "No result has the solver 'doi'. There are: dio." in capsys.readouterr().err
    with pytest.raises(UserError, match="generated or files"):
        table(data="~/datasets/I-RAVEN")
    with pytest.raises(UserError, match=r"Unknown filter 'tasks'\. Did you mean 'task'"):
        table(tasks="raven")


def test_published_figures_need_no_store_and_name_their_own_judge(store):
    rows = rpmbench.table(store=store, published=True, metric="generation")
    assert {row.metric for row in rows} == {"verifier"}
    assert "that the verifier accepts" in rows.panels()[0].caption


def test_the_notebooks_experiments_join_only_seeds(table, real, store):
    table({}, {}, with_rate(real, 1), {"run": "run0", "task": "raven"})
    counts = rpmbench.load_results(store).accuracy.groupby("experiment").count()
    assert sorted(counts.values) == [1, 1, 2]


def test_filters_take_lists_and_patterns(table):
    rows = table(
        {"task": "pgm-a"},
        {"task": "pgm-b", "solver": "scl"},
        {"task": "raven"},
        task="pgm-*",
        solver="dio, x",
    )
    assert [row.ids for row in rows] == [["run0"]]
    assert table(task=np.array(["pgm-a"])) == rows


def test_published_figures_stand_apart_with_their_sources(table):
    rows = table({"task": "pgm-neutral"}, {"task": "raven"}, published=True)
    measured, published = rows.panels()
    assert len(measured.lines) == 1
    assert "not measured here" in published.caption
    assert "over 20 times" in " ".join(published.footnotes)
    mrnet = {row.value for row in rows if (row.solver, row.task) == ("MRNet", "pgm-neutral")}
    assert {0.945, 0.934} <= {round(value, 3) for value in mrnet}
    assert all((row.data == "published") == bool(row.source) == (not row.ids) for row in rows)


def test_published_figures_follow_a_datasets_configurations(table):
    def published(**options):
        rows = table(published=True, **options)
        return {(row.task, row.group) for row in rows if row.source}

    table({"task": "raven"})
    by_configuration = published(by="configuration")
    assert {("raven", "center"), ("raven", "oig")} < by_configuration
    assert ("raven", "fair") not in by_configuration
    assert published(task="raven-center", average=True) == {("raven", None), ("raven-center", None)}


@pytest.fixture
def awkward(table):
    tasks = [f"pgm-heldout-attribute-pairs-{number}" for number in range(9)]
    names = {
        "solver": NASTY,
        "objective": "[brando+diego+world",
        "preset": "standard",
        "train_data": "files",
    }
    return table(
        *({"task": task, "changed": {"x": NASTY}, **names} for task in tasks),
        {"supervision": "attributes"},
        published=True,
    )


def test_plain_output_fits_a_terminal_and_names_stay_text(awkward):
    plain = awkward.render()
    assert max(map(len, plain.splitlines())) <= 100
    assert "\x1b" not in plain
    assert r"\<b\>a\|b" in awkward.render("markdown")
    cells = [cell for line in csv.reader(io.StringIO(awkward.render("csv"))) for cell in line]
    assert not any(cell.startswith(("=", "+", "@")) for cell in cells)
    assert any(cell.startswith("'=1+1 <b>") for cell in cells)


def typeset(rows, folder):
    """pdflatex's log."""
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (folder / "t.tex").write_text(f"{start}\n{rows.render('latex')}\n\\end{{document}}", "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "t.tex"]
    subprocess.run(command, cwd=folder, check=True)
    return (folder / "t.log").read_text("latin-1")


def test_the_latex_compiles(awkward, tmp_path):
    assert all(part in awkward.render("latex") for part in (r"50\%", r"\textbackslash{}x\_\{\$\}"))
    assert "Output written" in typeset(awkward, tmp_path)


def test_the_latex_fits_its_pages(table, tmp_path):
    kinds = [
        {"preset": "standard", "recipe": "common"},
        {"data": "files", "supervision": "answers"},
    ]
    tasks = [f"i-raven-{name}" for name in ("center", "2x2", "3x3", "lr", "ud", "oic", "oig")]
    names = {"solver": "my_solver.py:RowNet", "objective": "brando+diego+world"}
    variants = ({"task": task, **names, **kind} for task in tasks for kind in kinds)
    log = typeset(table(*variants, task="*", published=True), tmp_path)
    assert "Overfull" not in log
    assert "Float too large" not in log


def test_a_damaged_run_is_named_and_left_out(table, store, capsys):
    table({}, {})
    (store / "run1" / "zarr.json").write_text("{")
    assert [row.ids for row in rpmbench.table(store=store)] == [["run0"]]
    assert "run1 is damaged" in capsys.readouterr().err


def test_selection_never_pits_data_or_code_against_each_other(table, real):
    variants = [
        with_rate(real, 1),
        with_rate(real, 2, fingerprint="feedface"),
        with_rate(real, 3, model_code="old"),
    ]
    assert len(table(*variants, select="val").panels()[0].lines) == 3


def test_runs_of_one_seed_from_different_initial_weights_are_both_shown(table):
    rows = table({"seed": 0, "init": "a"}, {"seed": 0, "init": "b"})
    assert [row.notes for row in rows] == [["--init a"], ["--init b"]]


def test_times_from_different_machines_are_not_averaged(table, real):
    gpu = {"environment": real[1][0].environment | {"hardware": "a GPU"}}
    assert [row.seeds for row in table({}, {}, gpu, metric="time")] in ([2, 1], [1, 2])


def test_a_mix_of_precisions_is_marked_within_a_cell_and_between_cells(table):
    fp32, bf16 = {"trained_in": ["fp32"]}, {"trained_in": ["bf16"]}
    others = ({**bf16, "solver": name} for name in "ab")
    rows = table(bf16, {**fp32, "seed": 1}, *others, {**fp32, "solver": "c"})
    assert {row.solver: row.caveats for row in rows} == {
        "a": [],
        "b": [],
        "c": ["trained in fp32, and others in bf16"],
        "dio": ["trained in a mix of bf16 and fp32"],
    }


def test_versions_are_merged_on_request_and_each_seed_counts_once(table):
    old = {"code": "old", "model_code": "old", "trained_at": "2000", "accuracy": 0.0}
    new = {"code": "new", "model_code": "new", "trained_at": "2001", "accuracy": 1.0}
    (row,) = table(new, {**old, "seed": 0}, {**old, "seed": 1}, merge_versions=True, select="val")
    assert row.values == {0: 1.0, 1: 0.0}
    assert row.caveats == [
        "only the newest run counts for seed 0",
        "merges the code versions new, old",
    ]
