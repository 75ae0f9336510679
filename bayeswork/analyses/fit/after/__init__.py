"""What follows from a finished fit. It works alike on a fresh result and on a saved run."""
