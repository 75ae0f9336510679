"""Results to terminal text, figures and HTML. Nothing here computes statistics."""
