"""Imported by the fork server, so that its children find every import and cache ready."""

from tempfile import TemporaryDirectory

import torch

from rpmbench.console import silenced
from tests.rpmbench.commands.test_run import run

torch.set_num_threads(1)  # a pool of threads would not survive the fork
with TemporaryDirectory() as store, silenced():
    run(store, objective="brando+diego+world", steps=1, device="cpu")
