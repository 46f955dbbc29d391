"""Running experiments: the queue, the worker and the timing of paired fits."""
