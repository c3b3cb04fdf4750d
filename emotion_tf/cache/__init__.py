"""The cache: its folder, its downloads and its stored vectors."""
