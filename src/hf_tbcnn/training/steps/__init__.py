"""The parts of a training step: the order of rows, threads, the retention loss and the optimizer."""
