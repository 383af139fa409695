"""A TensorBoard logger. Watch it with `tensorboard --logdir results/.tensorboard`."""

from functools import lru_cache

from rpmbench import hookimpl


@lru_cache(maxsize=1)
def _writer(folder):
    from torch.utils.tensorboard import SummaryWriter

    return SummaryWriter(folder)


@hookimpl
def rpmbench_metrics(run, store, point):
    writer = _writer(store / ".tensorboard" / run)
    for name, value in point.items():
        if name not in ("step", "stage"):
            writer.add_scalar(name, value, point["step"])
    writer.flush()
