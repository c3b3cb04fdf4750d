"""From pictures to predictions and their files."""
