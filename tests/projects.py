"""A researcher's folder, with a tiny solver that takes things in by every route."""

import json

import safetensors.torch
import torch

import rpmbench
from tests.toys import TINY

SOURCE = """
import json
import os
from pathlib import Path

import safetensors.torch
import torch
from torch import nn

HERE = Path(__file__).parent


class Net(nn.Module):
    pixels = 20

    def __init__(self):
        super().__init__()
        self.score = nn.Linear(400, 1)
        self.score.weight.data += safetensors.torch.load_file(HERE / "start.safetensors")["shift"]
        self.gain = float((HERE / "etc/config.yaml").read_text())
        self.drop = nn.Dropout(float(os.environ.get("NET_DROPOUT", 0)))

    def forward(self, panels):
        sign = json.loads((HERE / "sign.json").read_text()) * int(os.environ.get("NET_SIGN", 1))
        scores = sign * self.gain * self.score(self.drop(1 - panels[:, 8:].flatten(2)))[..., 0]
        return {returned}
{more}
"""


def write(folder, returned="scores", more="", sign=1, gain=1, shift=0.0):
    (folder / "etc").mkdir(parents=True, exist_ok=True)
    (folder / "net.py").write_text(SOURCE.format(returned=returned, more=more))
    (folder / "sign.json").write_text(json.dumps(sign))
    (folder / "etc/config.yaml").write_text(str(gain))
    safetensors.torch.save_file({"shift": torch.tensor(shift)}, folder / "start.safetensors")
    return folder


def train(folder, store=None, steps=3, task="i-raven-center", set=(), **options):
    """In the store beside the solver, unless another is given."""
    return rpmbench.run(
        f"{folder}/net.py:Net",
        task=task,
        steps=steps,
        set=TINY | dict(set),
        store=store or folder / "results",
        **{"device": "cpu", **options},
    )
