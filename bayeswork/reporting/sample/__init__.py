"""The summary and page of a user's own model."""
