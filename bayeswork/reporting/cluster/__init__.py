"""The words and figures of `cluster`."""
