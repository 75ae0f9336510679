"""One analysis a command: joins tables, models and baselines into a result."""
