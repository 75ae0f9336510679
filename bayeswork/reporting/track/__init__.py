"""The words and figures of `track`."""
