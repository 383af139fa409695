"""The `diego.*` settings."""

from dataclasses import dataclass
from typing import Literal

from rpmbench import Amount


@dataclass(frozen=True)
class DiegoSettings:
    dictionary: Literal["free", "summed", "factored"] = "free"
    weight: Amount = 1.0  # of the rule loss, beside the choice loss
