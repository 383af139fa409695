"""The `solver.*` settings and the presets. The defaults are the published form."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from annotated_types import Ge, Interval, Len

from rpmbench import Count, Few, Many, Preset, Recipe, Width

Four = Annotated[tuple[Width, ...], Len(4, 4)]
# For each family of maps: attributes, positions in a 2×2 grid, and positions in a 3×3 grid.
ByFamily = Annotated[tuple[Count, ...], Len(3, 3)]


@dataclass(frozen=True)
class SvaeSettings:
    classifier_puzzles: Count = 959  # for each configuration, like the next two
    vae_puzzles: Count = 500
    map_puzzles: Count = 10_000

    classifier_pixels: Annotated[int, Interval(ge=16, le=320)] = 160
    classifier_channels: Four = (16, 32, 64, 128)
    channels: Four = (40, 64, 128, 256)  # of each VAE's encoder
    hidden: Width = 4096  # on either side of the semantic code
    greys: Annotated[int, Interval(ge=0, le=256)] = 0  # bins of a histogram beside the encoder
    norm: Literal["batch", "none"] = "batch"  # in the VAEs
    shared: bool = False  # one VAE for all cells of a size: five in place of nine
    enlarge: bool = True  # whether small cells too are brought to 80 pixels
    crops: Annotated[Many, Ge(2)] = 64  # that each VAE reads in a step
    decoded: Annotated[Many, Ge(2)] = 64  # and of those, how many it draws again

    maps: Literal["learned", "designed"] = "learned"
    option_guided: bool = False  # the authors' retry: prefer a prediction that is among the options
    slots: Few = 30  # for pair maps, and as many for triple maps, in each family
    pair_training: ByFamily = (4, 3, 4)  # L0, the similarity from which a pair map is tried
    triple_training: ByFamily = (2, 1, 2)  # L1
    pair_prediction: ByFamily = (7, 5, 7)  # the similarity from which it predicts
    triple_prediction: ByFamily = (2, 2, 2)
    pair_cells: ByFamily = (9, 6, 9)  # the least that merging may leave
    triple_cells: ByFamily = (3, 3, 3)
    idle: ByFamily = (500, 1_500, 1_500)  # sequences, after which an unused map is forgotten


DEPARTURES = (
    "Maps predict from the context alone (solver.option_guided=true restores the authors' retry).",
    "Crops are not cleaned of the outer shape, and a learned output says that a cell is empty.",
    "The classifier's two linear layers are one, and all nine VAEs train side by side.",
)

_SMALL = SvaeSettings(
    classifier_pixels=40,
    classifier_channels=(8, 8, 16, 16),
    channels=(16, 24, 32, 48),
    hidden=64,
    greys=64,
    norm="none",
    enlarge=False,
    shared=True,
    crops=48,
    decoded=4,
)
_RECIPE = Recipe(
    steps=1_200, optimiser="muon", lr=6e-3, weight_decay=0.01, warmup=20, clip=0.0, augment=()
)
PRESETS: dict[Preset, tuple[SvaeSettings, Recipe]] = {
    "quick": (_SMALL, _RECIPE),
    "standard": (replace(_SMALL, decoded=16), replace(_RECIPE, steps=2_400)),
    "paper": (
        SvaeSettings(),
        Recipe(
            steps=20_000,
            optimiser="adam",
            lr=1e-3,
            betas=(0.9, 0.999),
            weight_decay=1e-3,
            clip=0.0,
            warmup=0,
            schedule="exponential",
            augment=(),
        ),
    ),
}
