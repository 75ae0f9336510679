"""The words, tables and figures that any posterior gets."""
