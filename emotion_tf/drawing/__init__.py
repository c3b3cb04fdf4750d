"""Predictions as pictures: drawings, heat maps and timelines."""
