"""PyMC declarations. A regression is a predictor, a family, additions and an outlier term."""
