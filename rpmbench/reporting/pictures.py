"""Puzzles, and answers that were drawn for them, as pictures."""

import base64
import io
from collections.abc import Mapping
from dataclasses import replace
from textwrap import wrap
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
lazy from matplotlib.figure import Figure
lazy from matplotlib.font_manager import findfont

from ..data import Batch
from ..nn import Explanation

SIDE, GAP = 160, 14
PITCH = SIDE + GAP
FRAME, ANSWER, WRONG, EXPECTED = "#9aa0a6", "#188038", "#d93025", "#1a73e8"

Pixels = NDArray[np.uint8]


class Picture(NamedTuple):
    png: bytes
    caption: str

    @property
    def address(self) -> str:
        return f"data:image/png;base64,{base64.b64encode(self.png).decode()}"


def png(picture: Image.Image | Figure) -> bytes:
    file = io.BytesIO()
    if isinstance(picture, Image.Image):
        picture.save(file, "png", compress_level=3)
    else:
        picture.savefig(file, format="png", dpi=110)
    return file.getvalue()


def draw_puzzle(batch: Batch, chosen: int | None = None) -> Image.Image:
    """A batch of one: the matrix on the left, and the options on the right."""
    images, answer = batch.images[0].numpy(), int(batch.answer)
    picture = Image.new("RGB", (7 * PITCH + 5 * GAP, 3 * PITCH + GAP), "white")
    pen = ImageDraw.Draw(picture)

    def frame(left: int, top: int, colour: str = FRAME, width: int = 1) -> None:
        box = (left - width, top - width, left + SIDE + width - 1, top + SIDE + width - 1)
        pen.rectangle(box, outline=colour, width=width)

    cells = [(GAP + column * PITCH, GAP + row * PITCH) for row in range(3) for column in range(3)]
    *context, (left, top) = cells
    options = [
        (5 * GAP + (3 + column) * PITCH, PITCH // 2 - GAP + row * (PITCH + 2 * GAP))
        for row in range(2)
        for column in range(4)
    ]
    for image, corner in zip(images, context + options, strict=True):
        picture.paste(_scaled(image, SIDE), corner)
        frame(*corner)
    frame(left, top)
    pen.text((left + SIDE / 2, top + SIDE / 2), "?", FRAME, anchor="mm", font_size=64)
    if chosen is not None:
        frame(*options[chosen], WRONG, width=4)
    frame(*options[answer], ANSWER, width=4)
    for number, (left, top) in enumerate(options):
        colour = ANSWER if number == answer else FRAME
        pen.text((left + SIDE / 2, top + SIDE + 8), str(number), colour, anchor="mt", font_size=20)
    return picture


def draw_explanation(batch: Batch, explanation: Explanation) -> Image.Image:
    """The puzzle with the expected panel in its ninth place, and the words beneath it."""
    if explanation.panels is not None:
        batch = replace(batch, images=(explanation.panels[None] * 255).round().byte())
    puzzle, corner = draw_puzzle(batch), GAP + 2 * PITCH
    ninth, text = (explanation.ninth * 255).round().byte().numpy(), explanation.text
    puzzle.paste(Image.fromarray(ninth).resize((SIDE, SIDE)), (corner, corner))
    box = (corner - 3, corner - 3, corner + SIDE + 2, corner + SIDE + 2)
    ImageDraw.Draw(puzzle).rectangle(box, outline=EXPECTED, width=3)
    lines = [*wrap(line, 130, subsequent_indent=" " * 14) for line in text.splitlines()]
    picture = Image.new("RGB", (puzzle.width, puzzle.height + 20 * len(lines) + GAP), "white")
    picture.paste(puzzle)
    pen, font = ImageDraw.Draw(picture), ImageFont.truetype(findfont("DejaVu Sans Mono"), 15)
    for number, line in enumerate(lines):
        pen.text((GAP, puzzle.height + 20 * number), line, "black", font)
    return picture


def draw_answers(groups: Mapping[str, xr.Dataset], puzzles: int = 4, draws: int = 4) -> Image.Image:
    """From a generation's groups: each context, its drawn answers as judged, and the true one."""
    pictures = groups["pictures"].isel(puzzle=slice(puzzles), draw=slice(draws))
    judge = next((name for name in groups if name != "pictures"), None)
    small, top_margin = SIDE // 3, 2 * GAP
    first = 3 * (small + 2) + 3 * GAP
    last = first + pictures.sizes["draw"] * PITCH + GAP
    height = top_margin + pictures.sizes["puzzle"] * PITCH
    picture = Image.new("RGB", (last + PITCH, height), "white")
    pen = ImageDraw.Draw(picture)

    def place(image: Pixels, left: int, top: int, side: int, colour: str = FRAME) -> None:
        picture.paste(_scaled(image, side), (left, top))
        width = 1 if colour == FRAME else 3
        pen.rectangle((left, top, left + side - 1, top + side - 1), outline=colour, width=width)

    verdict = " (green: accepted)" if judge else ""
    for left, title in ((GAP, "context"), (first, f"drawn{verdict}"), (last, "true answer")):
        pen.text((left, GAP // 2), title, "#3c4043", font_size=15)
    for row in range(pictures.sizes["puzzle"]):
        own, top = pictures.isel(puzzle=row), top_margin + row * PITCH
        for index, image in enumerate(own["context"].values):
            place(image, GAP + index % 3 * (small + 1), top + index // 3 * (small + 1), small)
        for index, image in enumerate(own["drawn"].values):
            colour = judge and (ANSWER if groups[judge]["accepted"][row, index] else WRONG)
            place(image, first + index * PITCH, top, SIDE, colour or FRAME)
        place(own["answer"].values, last, top, SIDE)
    return picture


def _scaled(image: Pixels, side: int) -> Image.Image:
    return Image.fromarray(image).resize((side, side), Image.Resampling.BOX)
