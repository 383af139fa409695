"""The `brando.*` settings. The defaults are those of `paper`."""

from dataclasses import dataclass

from rpmbench import Amount, Few, Preset, Share, UserError, Width


@dataclass(frozen=True)
class BrandoSettings:
    options: Few = 8  # K, invented for each puzzle
    width: Width = 128
    depth: Few = 9
    heads: Few = 4
    memory: bool = True  # off: the starred ablation of the paper's Table VII
    decay: Share = 0.99  # of the memory. At the paper's 1, new batches soon stop mattering.
    weight: Amount = 0.1  # of the `down` loss; the paper's is 1
    detach: bool = False  # on: `down` leaves the wrong options' scores alone, and all scores drift

    def __post_init__(self) -> None:
        if self.width % self.heads:
            raise UserError(f"brando.width must be a multiple of brando.heads ({self.heads}).")


PRESETS: dict[Preset, BrandoSettings] = {
    "quick": BrandoSettings(options=4, width=16, depth=2, heads=1),
    "standard": BrandoSettings(options=4, width=32, depth=2, heads=2),
    "paper": BrandoSettings(),
}
DEPARTURES = (
    "Brando's second loss has the weight 0.1, and its memory decays, as in the authors' code.",
)
