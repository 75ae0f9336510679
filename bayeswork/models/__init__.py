"""PyMC declarations. A regression is a predictor, terms, a family, noise and an outlier term."""
