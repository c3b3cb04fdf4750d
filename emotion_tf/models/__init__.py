"""The papers' networks, on top of any backbone."""
