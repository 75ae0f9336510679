"""The summary and page of one fit."""
