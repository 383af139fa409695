"""The command line: thin wrappers around the Python API, whose defaults they leave alone."""

import json
from dataclasses import asdict
from typing import Any

import click

import rpmbench

from .errors import UserError
from .result import Result


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise click.ClickException(str(error)) from None


def _assignments(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    pairs = [text.partition("=") for text in texts]
    for key, equals, _value in pairs:
        if not equals:
            raise UserError(f"--set takes NAME=VALUE, such as train.lr=0.001, not {key!r}.")
    return {key.strip(): value.strip() for key, _equals, value in pairs}


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


TASK = click.option("--task", required=True, help="A task from `rpmbench list`.")
DATA = click.option(
    "--data", metavar="PATH", help="Official files: a folder, tar or zip. [default: generate]"
)
SET = click.option(
    "--set",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_assignments,
    help="Change a setting from `rpmbench list NAME`. May be repeated.",
)
DEVICE = click.option("--device", metavar="auto|cpu|cuda|mps", help="[default: auto]")
STORE = click.option("--store", metavar="DIR", help="The results store. [default: results]")
JSON = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="rpmbench")
def main() -> None:
    """Train and score any solver, with any objective, on Raven's Progressive Matrices."""


@main.command()
@click.option("--solver", required=True, help="A solver from `rpmbench list`.")
@click.option("--objective", help="One objective, or several joined by +. [default: choice]")
@TASK
@DATA
@click.option("--preset", metavar="quick|standard|paper", help="[default: quick]")
@click.option("--seed", type=int, help="Of the weights and the batches. [default: 0]")
@click.option("--steps", type=click.IntRange(min=0), help="The budget. [default: the preset's]")
@SET
@click.option("--recipe", metavar="own|common", help="Whose train.* settings. [default: own]")
@DEVICE
@click.option("--precision", metavar="auto|fp32|bf16", help="Of training. [default: auto]")
@STORE
@JSON
def run(as_json: bool, **options: Any) -> None:
    """Train a solver, score it, and store the result."""
    _report(rpmbench.run(**_given(options)), as_json)


@main.command("eval")
@click.argument("run")
@click.option("--task", help="Any task of the run's family. [default: the run's]")
@click.option("--data", metavar="PATH", help="Official files: a folder, tar or zip.")
@click.option("--split", metavar="test|val|train|all", help="[default: test]")
@SET
@DEVICE
@STORE
@JSON
def evaluate(as_json: bool, **options: Any) -> None:
    """Score a stored run on other data. RUN is its id, or the start of it."""
    _report(rpmbench.eval(**_given(options)), as_json)


@main.command()
@STORE
@click.option("--format", default="plain", metavar="plain|markdown|json", help="[default: plain]")
def table(format: str, **options: Any) -> None:
    """Print the results in a store."""
    click.echo(rpmbench.table(**_given(options)).render(format))


@main.command("list")
@click.argument("name", required=False)
@click.option("--task", help="Show the presets for this task. [default: i-raven-center]")
def list_plugins(**options: Any) -> None:
    """List the plugins, or the settings and presets of one."""
    click.echo(rpmbench.list(**_given(options)))


@main.group()
def data() -> None:
    """Look at puzzles, export them, or import files."""


@data.command()
@TASK
@DATA
@click.option("--split", metavar="test|val|train", help="[default: test]")
@click.option("--index", type=int, help="Its place in the split. [default: 0]")
@click.option("--pixels", type=int, help="[default: 160, or 80 with --data]")
@SET
@click.option("--out", metavar="PNG", help="[default: TASK-SPLIT-INDEX.png]")
def show(**options: Any) -> None:
    """Draw a puzzle, and print its rules and its answer."""
    click.echo(rpmbench.data_show(**_given(options)))


@data.command()
@TASK
@click.option("--out", required=True, metavar="DIR", help="A new or empty folder.")
@click.option("--count", type=int, help="Puzzles in all. [default: 700]")
@SET
def export(**options: Any) -> None:
    """Write generated puzzles in the official format."""
    click.echo(rpmbench.data_export(**_given(options)))


@data.command("import")
@TASK
@click.option("--data", required=True, metavar="PATH", help="A folder, tar or zip.")
@click.option("--pixels", type=int, help="The solver's panel size. [default: 80]")
def import_files(**options: Any) -> None:
    """Build the cache of official files ahead of a run."""
    click.echo(rpmbench.data_import(**_given(options)))


def _report(result: Result, as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(asdict(result)))
        return
    origin = "exported files" if result.exported else result.data
    scored = "all splits" if result.split == "all" else result.split
    figures = f"{scored} {result.accuracy:.1%} of {result.n:,} puzzles"
    if not result.is_evaluation:
        figures = f"validation {result.val_accuracy:.1%}, {figures}"
    click.echo(f"{result.id}  {result.task} ({origin}): {figures}")
    configurations = result.by_configuration if len(result.by_configuration) > 1 else {}
    for details in filter(None, (configurations, result.metrics)):
        shown = (f"{name.replace('_', ' ')} {value:.1%}" for name, value in details.items())
        click.echo(f"  {', '.join(shown)}")
