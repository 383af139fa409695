"""Plots. They use no global state, so they work without a screen and beside a notebook's."""

from collections.abc import Mapping, Sequence
from math import ceil
from textwrap import fill

import xarray as xr
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..store import Heatmap


def _literal(text: str) -> str:
    return text.replace("$", r"\$")


def similarity_figure(heatmap: Heatmap, patterns: xr.Dataset) -> Figure:
    figure, n = Figure((5.2, 4.4), layout="constrained"), heatmap.n
    axes = figure.subplots()
    image = axes.imshow(patterns["similarity"], cmap="RdBu_r", vmin=-1, vmax=1)
    places, names = [(n - 1) / 2, (3 * n - 1) / 2], ["one rule class", "other classes"]
    axes.set_xticks(places, names)
    axes.set_yticks(places, names, rotation=90, va="center")
    axes.axhline(n - 0.5, color="black", linewidth=0.8)
    axes.axvline(n - 0.5, color="black", linewidth=0.8)
    axes.set_title(
        f"Within the class {heatmap.within:.2f}, between classes {heatmap.between:.2f}", size=10
    )
    figure.colorbar(image, label="cosine similarity of patterns")
    return figure


def curves_figure(experiments: Mapping[str, Sequence[xr.Dataset]]) -> Figure:
    """Each experiment has a colour, and a line for each of its seeds."""
    # A leading underscore would hide a name.
    names = [f" {_literal(fill(name, 70, max_lines=3))}" for name in experiments]
    heights = [0.25 + 0.17 * name.count("\n") for name in names]  # in inches
    half = ceil(len(names) / 2)
    below = 0.7 + max(sum(heights[:half]), sum(heights[half:]))
    figure = Figure((12, height := 2.9 + below))
    # Margins are set here, as a layout engine would draw it all twice.
    figure.subplots_adjust(left=0.06, right=0.985, bottom=below / height, top=0.97, wspace=0.22)
    plots = {
        ("step", "loss_choice"): ("step", "choice loss"),
        ("step", "val_accuracy"): ("step", "validation accuracy"),
        ("seconds", "val_accuracy"): ("training time, seconds", "validation accuracy"),
    }
    palette = colormaps["tab10" if len(experiments) <= 10 else "tab20"]
    for axes, ((x, y), (across, up)) in zip(figure.subplots(1, 3), plots.items(), strict=True):
        for at, seeds in enumerate(experiments.values()):
            for curves in (seed for seed in seeds if y in seed):
                axes.plot(
                    curves[x], curves[y], ".-", color=palette(at), linewidth=1.2, markersize=3
                )
        axes.set(xlabel=across, ylabel=up, xlim=0, ylim=(0, 1.02) if y == "val_accuracy" else None)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    keys = [Line2D([], [], color=palette(at)) for at in range(len(experiments))]
    figure.legend(keys, names, loc="lower center", ncols=2, frameon=False)
    return figure
