"""One handler for each sort of effect."""
