"""In a sweep a comma parts two values, so a number that is written with one is refused."""

import re

from ..errors import UserError

IN_THOUSANDS = ("train.steps", "task.train", "task.val", "task.test")


def check_commas(key: str, text: str) -> None:
    if not re.fullmatch(r"[\d,. ]+", text):
        return
    # 3,000 and 0,01 are single numbers. 2,500 steps very probably are, and 100,200 are not.
    pair = re.fullmatch(r" *(\d{1,2}),(\d{3}) *", text)
    far_apart = pair and key in IN_THOUSANDS and 0 < 10 * int(pair[1]) < int(pair[2])
    if far_apart or re.search(r"\d,0\d", text):
        raise UserError(
            f"{key} is {text!r}, but in a sweep a comma parts two values. Write each number "
            "without commas, such as 3000 or 0.01. If you do mean several values, put a space "
            "after each comma."
        )
