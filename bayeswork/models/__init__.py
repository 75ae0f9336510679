"""PyMC declarations, and nothing else."""
