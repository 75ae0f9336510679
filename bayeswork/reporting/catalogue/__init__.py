"""The summary and overview page of a fit by groups."""
