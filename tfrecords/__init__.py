"""Source layouts, and the TensorFlow Datasets builders that turn them into records."""
