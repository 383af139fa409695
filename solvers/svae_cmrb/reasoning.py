"""From the objects of one part of each panel to a forecast of the ninth, and marks for options."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from torch import nn

from . import designed
from .maps import LearnedMaps
from .relations import FAMILIES
from .semantics import ATTRIBUTES, EMPTY, LEVELS
from .settings import SvaeSettings

RULED = ATTRIBUTES[:3]  # the angle never is

Objects = list[list[int]]  # one part of one panel: the levels in each cell


@dataclass(frozen=True)
class Summary:
    """One part of one panel. A value is None where its objects differ."""

    objects: Objects  # of the cells that are occupied
    values: dict[str, int | None]

    @classmethod
    def of(cls, cells: Objects) -> Summary:
        objects = [cell for cell in cells if cell[0] != EMPTY]
        levels = [{entity[at] for entity in objects} for at in range(len(RULED))]
        values = {
            name: min(own) if len(own) == 1 else None
            for name, own in zip(RULED, levels, strict=True)
        }
        if len(cells) > 1:
            values["count"] = len(objects)
            values["position"] = sum(1 << at for at, cell in enumerate(cells) if cell[0] != EMPTY)
        return cls(objects, values)

    def cast(self, attributes: Sequence[int]) -> list[list[int]]:
        return sorted([entity[at] for at in attributes] for entity in self.objects)


@dataclass(frozen=True)
class Forecast:
    values: dict[str, int]
    reasons: dict[str, Callable[[], str]]  # spelt only when they are asked for
    uniform: list[str]  # the attributes in which no context panel is mixed
    lasting: list[int]  # mixed ones, whose objects keep their levels along each row
    eighth: Summary

    def penalty(self, option: Summary) -> int:
        contradicted = sum(option.values[name] != value for name, value in self.values.items())
        mixed = sum(option.values[name] is None for name in self.uniform)
        changed = self.lasting and option.cast(self.lasting) != self.eighth.cast(self.lasting)
        return contradicted + mixed + bool(changed)


class Reasoner(nn.Module):
    def __init__(self, settings: SvaeSettings) -> None:
        super().__init__()
        self.learned = settings.maps == "learned"
        # Kept even if unused, so that --init can take a run's VAEs to the other kind of map.
        self.maps = nn.ModuleDict({str(cells): LearnedMaps(settings, cells) for cells in FAMILIES})

    def learn(self, panels: Sequence[Objects], attributes: bool) -> list[bool]:
        """From nine panels: their positions if they have any, and if asked their attributes."""
        summaries, cells = list(map(Summary.of, panels)), len(panels[0])
        names = [*(RULED if attributes else ()), *(["position"] if cells > 1 else ())]
        sequences = {name: [summary.values[name] for summary in summaries] for name in names}
        return [
            self._store(name, cells).learn(np.array(sequence))
            for name, sequence in sequences.items()
            if None not in sequence
        ]

    def forecast(self, context: Sequence[Objects], guides: Sequence[Summary] = ()) -> Forecast:
        """From eight panels. With `guides`, a value that one of them has is preferred."""
        summaries, cells = list(map(Summary.of, context)), len(context[0])
        values, reasons, uniform = {}, {}, []
        for name in summaries[0].values:
            sequence = [
                value for summary in summaries if (value := summary.values[name]) is not None
            ]
            if len(sequence) < 8:
                continue
            uniform.append(name)
            allowed = _allowed(name, cells)
            found = [
                guess for guess in self._predictions(name, sequence, cells) if guess[0] in allowed
            ]
            offered = [
                guess for guess in found if any(guess[0] == guide.values[name] for guide in guides)
            ]
            if found:
                values[name], reasons[name] = (offered or found)[0]
        lasting = [
            at
            for at, name in enumerate(RULED)
            if name not in uniform
            and all(
                summaries[panel].cast([at]) == summaries[panel + 1].cast([at])
                for panel in (0, 1, 3, 4, 6)
            )
        ]
        return Forecast(values, reasons, uniform, lasting, summaries[7])

    def _predictions(
        self, name: str, sequence: list[int], cells: int
    ) -> Iterator[tuple[int, Callable[[], str]]]:
        if self.learned:
            store = self._store(name, cells)
            for value, fired in store.predictions(np.array(sequence)):
                yield value, partial(store.family.spell, fired)
        elif name == "position":
            yield from ((value, rule.__str__) for value, rule in designed.masks(sequence, cells))
        else:
            rules = designed.numbers(sequence, arithmetic=name != "type")
            yield from ((value, rule.__str__) for value, rule in rules)

    def _store(self, name: str, cells: int) -> LearnedMaps:
        store = self.maps[str(cells if name == "position" else 0)]
        assert isinstance(store, LearnedMaps)
        return store


def _allowed(name: str, cells: int) -> range:
    layouts = {"count": range(1, cells + 1), "position": range(1, 2**cells)}
    return layouts[name] if name in layouts else LEVELS[RULED.index(name)]
