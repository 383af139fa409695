"""Maps that are written by hand: equations, checked on the eight context values."""

from collections.abc import Callable, Iterator, Sequence

from .relations import shifts

Prediction = tuple[int, str]  # the ninth value, and the rule that gave it


def numbers(x: Sequence[int], arithmetic: bool) -> Iterator[Prediction]:
    """The rule that takes precedence comes first."""
    yield from _distributed(x)
    if x[1] - x[0] == x[4] - x[3] == x[7] - x[6] and (step := x[2] - x[1]) == x[5] - x[4]:
        yield x[7] + step, f"progression by {step:+}" if step else "constant"
    forms = {"a+b+{}": (1, 1, 1), "a-b-{}": (1, -1, -1), "b-a-{}": (-1, 1, -1)}
    for form, (p, q, sign) in forms.items() if arithmetic else ():
        extra, again = (sign * (c - p * a - q * b) for a, b, c in (x[:3], x[3:6]))
        if extra == again >= 0:
            yield p * x[6] + q * x[7] + sign * extra, f"arithmetic, {form.format(extra)}"


def masks(x: Sequence[int], cells: int) -> Iterator[Prediction]:
    def follows(step: int) -> bool:
        return all(shifts(cells, step)[x[at]] == x[at + 1] for at in (0, 1, 3, 4, 6))

    if follows(0):
        yield x[7], "constant"
    yield from _distributed(x)
    sets: dict[str, Callable[[int, int], int]] = {
        "union": int.__or__,
        "a without b": lambda a, b: a & ~b,
        "b without a": lambda a, b: b & ~a,
    }
    for name, rule in sets.items():
        if rule(x[0], x[1]) == x[2] and rule(x[3], x[4]) == x[5]:
            yield rule(x[6], x[7]), name
    for step in filter(follows, (1, -1) if cells == 4 else range(1, cells)):
        yield int(shifts(cells, step)[x[7]]), f"shift by {step}"


def _distributed(x: Sequence[int]) -> Iterator[Prediction]:
    a, b, c = x[:3]
    for rest in ((b, c, a, c, a, b), (c, a, b, b, c, a)):
        if tuple(x[3:8]) == rest[:5] and len({a, b, c}) > 1:
            yield rest[5], "distribute three"
