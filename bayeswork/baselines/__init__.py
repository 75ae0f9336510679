"""Frequentist estimators: plain arrays in and out."""
