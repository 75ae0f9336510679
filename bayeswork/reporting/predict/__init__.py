"""The summary and page of predictions for a new table."""
