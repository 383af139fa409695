"""One puzzle as venn sees it: its regions, their groups, and the field that decided."""

from string import ascii_lowercase

import cv2
import numpy as np
import torch
from PIL.ImageColor import getrgb
from torch import Tensor

from rpmbench.nn import Explanation

from .borders import WHITE, Pixels
from .fields import Fields, FigureFields, StrokeFields
from .palette import VALUES
from .regions import POINTS, find_regions, places
from .scene import MOST
from .settings import VennSettings

DIRECTIONS = ("rows", "columns")
GROUPS = ("red", "blue", "green", "magenta", "cyan", "brown", "olive", "purple")
STROKES = "orange"
SHOWN = 4  # fields


def explain(
    panels: Pixels,
    settings: VennSettings,
    members: Tensor,  # [16, MOST, groups]
    fields: Fields,  # of this puzzle alone
    votes: Tensor,  # [fields, directions, 8]
) -> Explanation:
    kinds = [f"figures ringed in {colour}" for colour in GROUPS[: settings.groups]]
    names = [f"{name} of {kind}" for kind in kinds for name in FigureFields.ATTRIBUTES]
    names += [f"{name} of strokes" for name in StrokeFields.ATTRIBUTES]
    chosen = int(votes.sum((0, 1)).argmax())
    leads = votes[..., chosen, None] - votes
    decisive = leads.sum(-1).flatten().argsort(descending=True)[:SHOWN].tolist()
    lines = [
        f"It chooses option {chosen}. These fields gave most of its lead, the largest share first.",
        f"Letters stand for values. Rings show each figure's groups, and strokes are {STROKES}.",
    ]
    for field, direction in (divmod(at, votes.shape[1]) for at in decisive):
        sets = [_spell(one, fields.counts[0, field]) for one in fields.sets[0, field]]
        grid = np.reshape([*sets[:8], sets[8 + chosen]], (3, 3))
        margins = " ".join(f"{lead:.0f}" for lead in leads[field, direction].round() + 0)
        lines += [
            f"{names[field].capitalize()}, in {DIRECTIONS[direction]}:",
            "  sets   " + " | ".join(map(" ".join, grid.T if direction else grid)),
            f"  lead   {margins}  (over options 0 to 7)",
        ]
    marked = torch.as_tensor(_mark(panels, settings, members)) / WHITE
    return Explanation("\n".join(lines), marked[8 + chosen], marked)


def _spell(shown: Tensor, counts: Tensor) -> str:
    values = ((shown > 0.5) & (counts > 0.5)).tolist()
    letters = (ascii_lowercase[at] for at in range(VALUES + 1) if values[at])
    return "{" + "".join(letters) + "}"


def _mark(panels: Pixels, settings: VennSettings, members: Tensor) -> Pixels:
    """The panels in colour `[16, H, W, 3]`, with the borders of their regions."""
    figures, strokes = find_regions(panels, settings)
    sheet = figures.sheet[..., None].repeat(3, axis=-1)
    x, y = strokes.points()
    sheet[y, x] = getrgb(STROKES)
    edge = figures.edge(POINTS)
    borders = np.stack([edge.x, edge.y], axis=-1)
    for border, panel, place in zip(borders, figures.panel, places(figures.panel), strict=True):
        groups = [] if place >= MOST else (members[panel, place] > 0.5).nonzero()[:, 0].tolist()
        outward = border - border.mean(0)
        outward /= np.linalg.norm(outward, axis=1, keepdims=True).clip(1)
        for ring, group in enumerate(groups, 1):
            path = np.rint(border + 2 * ring * outward).astype(np.int32)
            cv2.polylines(sheet, [path], True, getrgb(GROUPS[group]))
    return sheet.reshape(*panels.shape, 3)
