"""Finding people, and their faces."""
