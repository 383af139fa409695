"""A puzzle as a picture: the matrix on the left, and the options on the right."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

SIDE, GAP = 160, 14
PITCH = SIDE + GAP
FRAME, ANSWER = "#9aa0a6", "#188038"


def draw_puzzle(images: NDArray[np.uint8], answer: int) -> Image.Image:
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
        picture.paste(Image.fromarray(image).resize((SIDE, SIDE), Image.Resampling.BOX), corner)
        frame(*corner)
    frame(left, top)
    pen.text((left + SIDE / 2, top + SIDE / 2), "?", FRAME, anchor="mm", font_size=64)
    frame(*options[answer], ANSWER, width=4)
    for number, (left, top) in enumerate(options):
        colour = ANSWER if number == answer else FRAME
        pen.text((left + SIDE / 2, top + SIDE + 8), str(number), colour, anchor="mt", font_size=20)
    return picture
