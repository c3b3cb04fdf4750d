"""From batches to a run's folder, and from a run to a report."""
