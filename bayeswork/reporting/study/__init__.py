"""One page, and a few kinds of series, for every study."""
