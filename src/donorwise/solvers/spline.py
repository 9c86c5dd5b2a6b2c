"""Natural cubic splines as matrices. scipy.interpolate takes longer to import than a fit takes."""

import numpy as np

_STEP = 0.02


def spline_matrix(knots: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Knots x points: a curve's values at the knots, times this, are its values at the points."""

    def basis(x: np.ndarray) -> np.ndarray:
        return np.column_stack([np.abs(x[:, None] - knots) ** 3, np.ones(len(x)), x])

    at_knots = basis(knots)
    system = np.vstack([at_knots, np.pad(at_knots[:, -2:].T, ((0, 0), (0, 2)))])
    return (basis(points) @ np.linalg.inv(system)[:, : len(knots)]).T


def peaks(knots: np.ndarray, curves: np.ndarray) -> np.ndarray:
    """Where each row of `curves`, given at evenly spaced knots, is highest."""
    found, best = np.empty(len(curves)), curves.argmax(axis=1)
    for knot in np.unique(best):
        low, high = knots[max(knot - 1, 0)], knots[min(knot + 1, len(knots) - 1)]
        points = np.linspace(low, high, int((high - low) / _STEP) + 1)
        fine = curves[best == knot] @ spline_matrix(knots, points)
        top = np.clip(fine.argmax(axis=1), 1, len(points) - 2)
        before, at, after = np.take_along_axis(fine, top[:, None] + [-1, 0, 1], axis=1).T
        shift = (after - before) / np.maximum(2 * (2 * at - before - after), 1e-300)  # a parabola's vertex
        found[best == knot] = points[top] + np.clip(shift, -1, 1) * (points[1] - points[0])
    return found
