import numpy as np
import pytest
from scipy import stats

from LungNoduleSegLib.mixture import Mixture


def mixture_of(*components):
    return Mixture(*np.array(components, dtype=float).T)


LUNG_AND_VESSELS = mixture_of((0.9, -850, 15, 4), (0.1, -400, 80, 4))


@pytest.mark.parametrize("p", [4, 7.5, 1000])
def test_the_density_integrates_to_one_with_the_stated_deviation(p):
    mixture, values_hu = mixture_of((1, -300, 20, p)), np.arange(-2000, 1500, 0.5)
    density = np.exp(mixture.log_density(values_hu))
    assert np.trapezoid(density, values_hu) == pytest.approx(1)
    assert np.trapezoid(density * (values_hu + 300) ** 2, values_hu) == pytest.approx(mixture.deviations_hu[0] ** 2)
    assert values_hu[density.argmax()] == -300


def test_a_large_p_is_the_logistic_distribution():
    values_hu = np.array([-1e5, -50, 0, 80, 1e5])
    found = mixture_of((1, 10, 20, 1e15)).log_density(values_hu)
    assert found == pytest.approx(stats.logistic(10, 20).logpdf(values_hu))


def test_posteriors_follow_bayes_rule_between_the_locations():
    values_hu = np.arange(-850, -400).reshape(10, 45)
    expected = np.exp(LUNG_AND_VESSELS.log_densities(values_hu) - LUNG_AND_VESSELS.log_density(values_hu))
    assert LUNG_AND_VESSELS.posteriors(values_hu) == pytest.approx(expected, abs=1e-6)
    assert (LUNG_AND_VESSELS.labels(values_hu) == expected.argmax(axis=0)).all()


def test_air_is_not_given_to_the_widest_component():
    assert list(LUNG_AND_VESSELS.labels(np.array([np.nan, -3024, -1020, 3000]))) == [0, 0, 0, 1]


def test_leaving_out_the_weights_favours_the_rare_class():
    values_hu = np.arange(-850, -400)
    assert LUNG_AND_VESSELS.labels(values_hu, weighted=False).sum() > LUNG_AND_VESSELS.labels(values_hu).sum()
