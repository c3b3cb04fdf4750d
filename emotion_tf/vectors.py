"""Arrays by name: one example's vectors, or a column of rows for each."""

import numpy as np

Vectors = dict[str, np.ndarray]


def rows_of(columns: Vectors, rows: slice | np.ndarray) -> Vectors:
    return {name: column[rows] for name, column in columns.items()}
