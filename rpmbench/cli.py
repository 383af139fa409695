"""The command line: thin wrappers around the Python API, whose defaults they leave alone."""

import json
import os
import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict
from io import TextIOWrapper
from typing import Any

import click

import rpmbench

from .errors import UserError
from .reporting.filters import Filters

Texts = tuple[str, ...]  # the values of an option that was repeated


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise click.ClickException(str(error)) from None
        except SystemExit as error:
            if error.code:
                raise
            raise click.ClickException("A solver or plugin called sys.exit() midway.") from error


def _all_assignments(_: object, option: click.Parameter, texts: Texts) -> dict[str, list[str]]:
    values = defaultdict(list)
    for key, equals, value in (text.partition("=") for text in texts):
        if not equals:
            example = "train.lr=0.001" if option.name == "set" else "partition=gpu"
            raise UserError(f"--{option.name} takes NAME=VALUE, such as {example}, not {key!r}.")
        values[key.strip()].append(value.strip())
    return dict(values)


def _assignments(_: object, option: click.Parameter, texts: Texts) -> dict[str, str] | None:
    return {key: values[-1] for key, values in _all_assignments(_, option, texts).items()} or None


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _show(outcome: Any, as_json: bool = False) -> None:
    click.echo(json.dumps(asdict(outcome)) if as_json else outcome)


def _filters[F: Callable[..., Any]](command: F) -> F:
    for name in reversed(Filters.__annotations__):
        command = click.option(f"--{name}", metavar="A,B*", help=f"Only with this {name}.")(command)
    return command


RUN = click.argument("run")
TASK = click.option("--task", required=True, help="A task from `rpmbench list`.")
DATA = click.option(
    "--data", metavar="PATH", help="Official files: a folder, tar or zip. [default: generate]"
)
PRESET = click.option("--preset", metavar="quick|standard|paper", help="[default: quick]")
SET = click.option(
    "--set",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_assignments,
    help="Change a setting from `rpmbench list NAME`. May be repeated.",
)
INIT = click.option("--init", metavar="RUN|FILE", help="Weights to start from.")
RECIPE = click.option(
    "--recipe", metavar="own|common", help="Whose train.* settings. [default: own]"
)
VERIFIER = click.option("--verifier", metavar="RUN|train", help="A learned judge of drawn answers.")
DEVICE = click.option("--device", metavar="auto|cpu|cuda|mps", help="[default: auto]")
PRECISION = click.option(
    "--precision", metavar="auto|fp32|bf16", help="Of training. [default: auto]"
)
STORE = click.option("--store", metavar="DIR", help="The results store. [default: results]")
MOVED = click.option("--solver", metavar="FILE.py:CLASS", help="If the run's own has moved.")
JSON = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
SPLIT = click.option("--split", metavar="test|val|train", help="[default: test]")
INDEX = click.option("--index", type=int, help="The puzzle's place in the split. [default: 0]")


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="rpmbench")
def main() -> None:
    """Train and score any solver, with any objective, on Raven's Progressive Matrices.

    RUN is a run's id, or the start of it.
    """
    if isinstance(sys.stdout, TextIOWrapper):  # a locale's encoding may lack a table's characters
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")


@main.command()
@click.option("--solver", required=True, help="A solver from `rpmbench list`, or FILE.py:CLASS.")
@click.option("--objective", help="One objective, or several joined by +. [default: choice]")
@TASK
@DATA
@PRESET
@click.option("--seed", type=int, help="Of the weights and the batches. [default: 0]")
@click.option("--steps", type=click.IntRange(min=0), help="The budget. [default: the preset's]")
@INIT
@SET
@RECIPE
@DEVICE
@PRECISION
@STORE
@click.option("--force", is_flag=True, help="Train a finished run again, and keep both results.")
@JSON
def run(as_json: bool, **options: Any) -> None:
    """Train a solver, score it, and store the result."""
    result = rpmbench.run(**_given(options))
    is_first_rank = os.environ.get("RANK", "0") == "0" or "TORCHELASTIC_RUN_ID" not in os.environ
    if is_first_rank:
        _show(result, as_json)


@main.command()
@click.argument("file", required=False)
@click.option("--solver", metavar="A,B")
@click.option("--objective", metavar="A,B+C", help="[default: choice]")
@click.option("--task", metavar="A,B*", help="Names or patterns.")
@DATA
@PRESET
@click.option("--seed", metavar="0,1,2", help="[default: 0]")
@click.option("--steps", metavar="N,M", help="[default: the preset's]")
@INIT
@click.option(
    "--set",
    multiple=True,
    metavar="NAME=A,B",
    callback=_all_assignments,
    help="Values of a setting. For one that is itself a list, repeat the option instead.",
)
@RECIPE
@click.option("--generate", is_flag=True, default=None, help="End each run with `generate`.")
@VERIFIER
@DEVICE
@PRECISION
@STORE
@click.option("--jobs", type=int, help="Runs at once, which share the cores or GPUs. [default: 1]")
@click.option(
    "--slurm",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_assignments,
    help="Submit to Slurm, with an option such as partition=gpu. May be repeated.",
)
@click.option("--dry-run", is_flag=True, help="Print the commands that are still to run.")
@JSON
def sweep(as_json: bool, **options: Any) -> None:
    """Run every combination of some options, from flags or a TOML FILE."""
    options["set"] = {key: [[value] for value in values] for key, values in options["set"].items()}
    done = rpmbench.sweep(**_given(options))
    if as_json:
        _show(done, as_json)
    elif options["dry_run"]:
        click.echo("\n".join(done.commands))
    if done.failures:
        raise UserError(f"{len(done.failures):,} of the sweep's runs failed.")


@main.command("eval")
@RUN
@click.option("--task", help="Any task of the run's family. [default: the run's]")
@click.option("--data", metavar="PATH", help="Official files: a folder, tar or zip.")
@click.option("--split", metavar="test|val|train|all", help="[default: test]")
@SET
@MOVED
@DEVICE
@STORE
@JSON
def evaluate(as_json: bool, **options: Any) -> None:
    """Score a stored run on other data."""
    _show(rpmbench.eval(**_given(options)), as_json)


@main.command()
@RUN
@click.option("--out", metavar="PNG", help="[default: RUN-answers.png]")
@VERIFIER
@click.option("--draws", type=int, help="Answers for each puzzle. [default: 8]")
@click.option("--count", type=int, help="The most test puzzles to use. [default: 2000]")
@click.option("--greedy", is_flag=True, help="Draw the likeliest answer, with no randomness.")
@MOVED
@DEVICE
@STORE
@JSON
def generate(as_json: bool, **options: Any) -> None:
    """Draw answers instead of choosing them, and have them judged."""
    _show(rpmbench.generate(**{"out": f"{options['run']}-answers.png", **_given(options)}), as_json)


@main.command()
@RUN
@click.option("--out", metavar="PNG", help="[default: RUN-heatmap.png]")
@MOVED
@DEVICE
@STORE
@JSON
def heatmap(as_json: bool, **options: Any) -> None:
    """Show how alike a run's patterns are, within and between rule classes."""
    _show(rpmbench.heatmap(**{"out": f"{options['run']}-heatmap.png", **_given(options)}), as_json)


@main.command()
@RUN
@INDEX
@SPLIT
@click.option("--task", help="Any task of the run's family. [default: the run's]")
@click.option("--data", metavar="PATH", help="Official files: a folder, tar or zip.")
@click.option("--out", metavar="PNG", help="Also draw it.")
@MOVED
@STORE
def explain(**options: Any) -> None:
    """Print a solver's own account of one puzzle."""
    _show(rpmbench.explain(**_given(options)))


@main.command()
@STORE
@click.option(
    "--format", default="plain", metavar="plain|markdown|latex|csv|json", help="[default: plain]"
)
@_filters
@click.option("--by", metavar="configuration|rule|component|SETTING", help="Columns within a task.")
@click.option(
    "--metric", metavar="accuracy|val|rule|generation|verifier|time", help="[default: accuracy]"
)
@click.option("--select", metavar="val", help="Keep only the best settings on validation.")
@click.option("--average", is_flag=True, help="Add the mean over the tasks.")
@click.option("--published", is_flag=True, help="Add the literature's figures, set apart.")
@click.option("--merge-versions", is_flag=True, help="Put together the seeds of edited code.")
def table(format: str, **options: Any) -> None:
    """Print the results in a store."""
    _show(rpmbench.table(**_given(options)).render(format))


@main.command()
@click.argument("a")
@click.argument("b")
@STORE
@JSON
def compare(as_json: bool, **options: Any) -> None:
    """Compare two runs or evaluations on the same puzzles."""
    _show(rpmbench.compare(**_given(options)), as_json)


@main.command()
@STORE
@click.option("--out", required=True, metavar="FILE.html")
@_filters
def report(**options: Any) -> None:
    """Write tables, curves and pictures as one HTML file."""
    _show(rpmbench.report(**_given(options)))


@main.command()
@click.argument("run", required=False)
@click.option("--remove", is_flag=True, help="Delete RUN, and all that was made from it.")
@click.option(
    "--source", metavar="DIR", help="Write out RUN's copy of your source, in a new folder."
)
@STORE
@JSON
def runs(as_json: bool, **options: Any) -> None:
    """List finished, running, interrupted and failed runs; or show or remove one."""
    entries = rpmbench.runs(**_given(options))
    if as_json:
        click.echo(json.dumps(list(map(asdict, entries))))
    elif options["remove"]:
        click.echo("\n".join(f"Removed {entry.id}" for entry in entries))
    elif not options["source"]:
        _show(entries[0] if options["run"] else entries)


@main.command("list")
@click.argument("name", required=False)
@click.option("--task", help="Show the presets for this task. [default: i-raven-center]")
def list_plugins(**options: Any) -> None:
    """List the plugins, or the settings and presets of one."""
    _show(rpmbench.list(**_given(options)))


@main.command()
@click.argument("solver")
@click.option("--task", help="[default: i-raven-center]")
@PRESET
@SET
@DEVICE
def check(**options: Any) -> None:
    """Test that a solver, or FILE.py:CLASS, behaves as it should."""
    _show(findings := rpmbench.check(**_given(options)))
    if not findings.passed:
        raise UserError(f"{options['solver']} failed the check.")


@main.group()
def data() -> None:
    """Look at puzzles, audit them, export them, or import files."""


@data.command()
@TASK
@DATA
@SPLIT
@INDEX
@click.option("--pixels", type=int, help="[default: 160, or 80 with --data]")
@SET
@click.option("--out", metavar="PNG", help="[default: TASK-SPLIT-INDEX.png]")
def show(**options: Any) -> None:
    """Draw a puzzle, and print its rules and its answer."""
    _show(rpmbench.data_show(**_given(options)))


@data.command()
@TASK
@DATA
@click.option("--other-task", help="Of a second dataset, whose contexts are compared with these.")
@click.option("--other-data", metavar="PATH", help="That dataset's files.")
@click.option("--count", type=int, help="Of each split. [default: all files, or 10000 generated]")
@SET
@JSON
def audit(as_json: bool, **options: Any) -> None:
    """Look for shortcuts: biased options, uneven answers, duplicates and shared contexts."""
    _show(rpmbench.data_audit(**_given(options)), as_json)


@data.command()
@TASK
@click.option("--out", required=True, metavar="DIR", help="A new or empty folder.")
@click.option("--count", type=int, help="Puzzles in all. [default: 700]")
@SET
def export(**options: Any) -> None:
    """Write generated puzzles in the official format."""
    _show(rpmbench.data_export(**_given(options)))


@data.command("import")
@TASK
@click.option("--data", required=True, metavar="PATH", help="A folder, tar or zip.")
@click.option("--pixels", type=int, help="The solver's panel size. [default: 80]")
def import_files(**options: Any) -> None:
    """Build the cache of official files ahead of a run, or check every file for a change."""
    _show(rpmbench.data_import(**_given(options)))
