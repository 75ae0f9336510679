"""The summary, figures and page of `smooth`."""
