"""The words and figures of `mean`."""
