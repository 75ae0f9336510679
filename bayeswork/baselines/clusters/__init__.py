"""Clusters in a (row, column) array: density peaks, a hard split and Gaussian mixtures."""
