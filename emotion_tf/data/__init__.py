"""From records to batches and features."""
