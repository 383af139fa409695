"""The machine that a run is on: devices, processes, signals, memory and random numbers."""
