"""Writing the npz files of every official format."""

import io
import zipfile
from typing import Any

import numpy as np
from numpy.typing import NDArray


def deflated(**arrays: NDArray[Any]) -> bytes:
    """As `np.savez_compressed`, which offers no quicker level of compression than its default."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        for key, array in arrays.items():
            with archive.open(f"{key}.npy", "w") as member:
                np.save(member, array)
    return file.getvalue()
