"""The summary and page of a comparison of runs."""
