"""A mixture of three-parameter logistic-type distributions, and what it says of each voxel."""

from dataclasses import dataclass

import numpy as np

from .histogram import HU_LEVELS, level_of

LOGISTIC_VARIANCE = np.pi**2 / 3


def log_standard_density(z: np.ndarray, p: np.ndarray | float) -> np.ndarray:
    """The logarithm of (p + z²) / (p + π²/3) * exp(-z) / (1 + exp(-z))², which is finite for any z."""
    distance = np.abs(z)
    return np.log((p + z * z) / ((p + LOGISTIC_VARIANCE) * (1 + np.exp(-distance)) ** 2)) - distance


def standard_variance(p: np.ndarray | float) -> np.ndarray | float:
    """The variance of the distribution whose scale is 1."""
    return (p * LOGISTIC_VARIANCE + 7 * np.pi**4 / 15) / (p + LOGISTIC_VARIANCE)


@dataclass(frozen=True)
class Mixture:
    """One entry in each array for each component. A fit orders them from the least dense to the densest."""

    weights: np.ndarray
    locations_hu: np.ndarray
    scales_hu: np.ndarray
    p: np.ndarray
    """The shape: 4 has the flattest single peak, and large values approach the plain logistic distribution."""
    log_likelihoods: tuple[float, ...] = ()
    """The fit's mean log-likelihood a voxel, at its start and after each round."""

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def deviations_hu(self) -> np.ndarray:
        """Each component's standard deviation."""
        return self.scales_hu * np.sqrt(standard_variance(self.p))

    def log_densities(self, values_hu: np.ndarray, *, weighted: bool = True) -> np.ndarray:
        """Each component's log density, times its weight unless told otherwise: shape (components, *values' shape)."""
        each = (slice(None),) + (None,) * np.ndim(values_hu)
        z = (values_hu - self.locations_hu[each]) / self.scales_hu[each]
        return log_standard_density(z, self.p[each]) + np.log((self.weights if weighted else 1) / self.scales_hu)[each]

    def log_density(self, values_hu: np.ndarray) -> np.ndarray:
        """The whole mixture's log density at each value."""
        return np.logaddexp.reduce(self.log_densities(values_hu), axis=0)

    def posteriors(self, values_hu: np.ndarray, *, weighted: bool = True) -> np.ndarray:
        """The probability of each component at each voxel: float32 of shape (components, *values' shape).

        Args:
            values_hu: Read to the nearest HU, with padding and NaN as air.
            weighted: False leaves the weights out, so that the most likely component wins however rare it is.
        """
        table = self._level_log_densities(weighted)
        table = np.exp(np.maximum(table - table.max(axis=0), -60))
        return (table / table.sum(axis=0)).astype(np.float32).take(level_of(values_hu), axis=1)

    def labels(self, values_hu: np.ndarray, *, weighted: bool = True) -> np.ndarray:
        """The most probable component at each voxel, from 0, as uint8. The arguments are those of `posteriors`."""
        return self._level_log_densities(weighted).argmax(axis=0).astype(np.uint8)[level_of(values_hu)]

    def _level_log_densities(self, weighted: bool) -> np.ndarray:
        # Far out, the widest component always wins, which would class air with a broad band of vessels.
        levels_hu = HU_LEVELS.clip(self.locations_hu.min(), self.locations_hu.max())
        return self.log_densities(levels_hu, weighted=weighted)
