"""One run: configuring, planning, training, evaluating, loading and judging it."""
