"""The whole solver: perceive, forecast each part of the ninth panel, and mark the options."""

from collections.abc import Sequence

import torch
from torch import Tensor

from rpmbench import UserError
from rpmbench.nn import Artist, Explanation, Model

from .cells import SIDE, spans
from .imagination import imagine
from .perception import Perception
from .reasoning import Forecast, Reasoner, Summary
from .semantics import ATTRIBUTES, EMPTY, LEVELS, TYPES, describe
from .settings import SvaeSettings


class SvaeModel(Model):
    pixels = SIDE

    def __init__(self, settings: SvaeSettings, configurations: Sequence[str]) -> None:
        super().__init__()
        self.settings = settings
        self.perception = Perception(settings, configurations)
        self.reasoner = Reasoner(settings)

    @torch.no_grad()
    def forward(self, panels: Tensor) -> Tensor:
        """An option's score is minus the number of predictions that it contradicts."""
        penalties = [self._penalties(*puzzle)[1] for puzzle in self.perception(panels)]
        return -torch.tensor(penalties, dtype=torch.float, device=panels.device)

    def artist(self) -> Artist:
        return self

    @torch.no_grad()
    def draw(self, context: Tensor, count: int, rng: torch.Generator | None) -> Tensor:
        drawn = []
        for name, objects in self.perception(context):
            forecasts = [
                self.reasoner.forecast(objects[:, span].tolist()) for _, span in spans(name)
            ]
            ideas = torch.stack([_imagined(name, forecasts, rng) for _ in range(count)])
            ideas, inverse = ideas.unique(dim=0, return_inverse=True)  # most draws are alike
            drawn.append(
                torch.stack([self.perception.paint(name, idea) for idea in ideas])[inverse]
            )
        return torch.stack(drawn)

    @torch.no_grad()
    def copy(self, panels: Tensor) -> Tensor:
        read = self.perception(panels[:, None])
        return torch.stack([self.perception.paint(name, objects[0]) for name, objects in read])

    @torch.no_grad()
    def edit(self, panel: Tensor, slot: int = 0, **levels: int | str) -> Tensor:
        """Draw a panel `[160, 160]` again, with one object's type, size, color or angle changed."""
        ((name, (objects,)),) = self.perception(panel[None, None])
        if slot not in (occupied := (objects[:, 0] != EMPTY).nonzero()[:, 0].tolist()):
            raise UserError(f"Slot {slot} of this {name} panel is empty. Occupied: {occupied}.")
        for attribute, level in levels.items():
            if attribute not in ATTRIBUTES:
                raise UserError(f"An object has no {attribute}. It has: {', '.join(ATTRIBUTES)}.")
            at = ATTRIBUTES.index(attribute)
            number = TYPES.index(level) + 1 if attribute == "type" and level in TYPES else level
            if not isinstance(number, int) or number not in LEVELS[at]:
                span = f"from {LEVELS[at][0]} to {LEVELS[at][-1]}"
                raise UserError(f"The {attribute} must be {span}, not {level!r}.")
            objects[slot, at] = number
        return self.perception.paint(name, objects)

    @torch.no_grad()
    def explain(self, panels: Tensor) -> Explanation:
        ((name, objects),) = self.perception(panels[None])
        forecasts, penalties = self._penalties(name, objects)
        lines = [f"Configuration: {name}"]
        if self.settings.option_guided:
            lines.append("The options guided these predictions, and so the expected panel.")
        for (part, span), forecast in zip(spans(name), forecasts, strict=True):
            summaries = [Summary.of(cells) for cells in objects[:8, span].tolist()]
            lines.append(f"{part.name.capitalize()}:")
            for key in summaries[0].values:
                seen = [
                    _spell(key, summary.values[key], len(part.corners)) for summary in summaries
                ]
                ninth = _spell(key, forecast.values.get(key), len(part.corners), "?")
                rows = (" ".join(row) for row in (seen[:3], seen[3:6], [*seen[6:], f"-> {ninth}"]))
                lines.append(f"  {key:<9}{' | '.join(rows)}")
                if key in forecast.reasons:
                    lines.append(f"  {'':<9}by {forecast.reasons[key]()}")
            imagined = imagine(forecast, len(part.corners), None)
            lines.append(
                f"  ninth    {', '.join(describe(*cell) for cell in imagined if cell[0] != EMPTY)}"
            )
        lines.append(f"Contradictions in options 0 to 7: {' '.join(map(str, penalties))}")
        expected = self.perception.paint(name, _imagined(name, forecasts, None))
        return Explanation("\n".join(lines), expected)

    def _penalties(self, name: str, objects: Tensor) -> tuple[list[Forecast], list[int]]:
        forecasts, penalties = [], [0] * 8
        for _, span in spans(name):
            options = [Summary.of(cells) for cells in objects[8:, span].tolist()]
            guides = options if self.settings.option_guided else ()
            forecasts.append(forecast := self.reasoner.forecast(objects[:8, span].tolist(), guides))
            penalties = [
                so_far + forecast.penalty(option)
                for so_far, option in zip(penalties, options, strict=True)
            ]
        return forecasts, penalties


def _imagined(name: str, forecasts: list[Forecast], rng: torch.Generator | None) -> Tensor:
    """The objects `[slots, 4]` of a ninth panel."""
    parts = zip(spans(name), forecasts, strict=True)
    return torch.tensor(
        [idea for (part, _), own in parts for idea in imagine(own, len(part.corners), rng)]
    )


def _spell(attribute: str, value: int | None, cells: int, missing: str = "mixed") -> str:
    if value is None:
        return missing
    if attribute == "position":
        return "".join(".#"[value >> cell & 1] for cell in range(cells))
    return TYPES[value - 1] if attribute == "type" else str(value)
