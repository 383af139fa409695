"""Telling RAVEN, I-RAVEN and RAVEN-FAIR apart by their options, which is all that differs."""

import torch
from torch import Tensor

from rpmbench.data import Batch, blind_vote, resize

SMALLEST, LARGEST = 12, 40  # pixels. Smaller panels mislead, and larger ones only take longer.
PAIRED = 0.35  # options are paired if an odd number of them has ink at under this share of pixels
# How often a puzzle's options are paired; unpaired, with the answer winning the vote; and neither.
# They are set near the least distinct configuration's, so as not to overstate the odds.
RATES = {
    "raven": (0.04, 0.55, 0.41),
    "i-raven": (0.80, 0.04, 0.16),
    "raven-fair": (0.18, 0.29, 0.53),
}


def log_likelihoods(batch: Batch) -> dict[str, Tensor]:
    """For each dataset, that of each puzzle."""
    side = batch.images.shape[-1]
    if side < SMALLEST:
        return dict.fromkeys(RATES, torch.zeros(len(batch)))
    options = resize(batch.images[:, 8:], min(side, LARGEST))
    wins = blind_vote(options).argmax(1) == batch.answer
    kinds = torch.where(_paired(options), 0, torch.where(wins, 1, 2))
    return {dataset: torch.tensor(rates).log()[kinds] for dataset, rates in RATES.items()}


def _paired(options: Tensor) -> Tensor:
    """I-RAVEN makes each edit to half the options, so most ink is shared by two, four or six."""
    inked = (options < 255).flatten(2).sum(1)
    disputed = ((inked > 0) & (inked < 8)).sum(1)
    return (inked % 2).sum(1) < PAIRED * disputed
