"""Directions spread evenly over space."""

import numpy as np


def even_directions(count: int) -> np.ndarray:
    """Unit vectors on a Fibonacci spiral, shape (count, 3)."""
    steps = np.arange(count) + 0.5
    heights, angles = 1 - 2 * steps / count, np.pi * (1 + np.sqrt(5)) * steps
    widths = np.sqrt(1 - heights**2)
    return np.column_stack([heights, widths * np.cos(angles), widths * np.sin(angles)])
