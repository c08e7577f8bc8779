"""The bare formula, against textbook values for the planar 2R arm and against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from ros_dls_ik import DlsError, dls

METHODS = ("adaptive", "fixed", "truncated", "pinv", "jparse")


def planar_jacobian(links, degrees):
    angles = np.cumsum(np.radians(degrees))
    x, y = np.cumsum((links * np.array([np.cos(angles), np.sin(angles)]))[:, ::-1], axis=1)[:, ::-1]
    return np.array([-y, x])


def textbook(jacobian, v, damping):
    return dls(jacobian, v, "fixed" if damping else "pinv", damping)


SHORT_ARM = planar_jacobian((1.1, 0.8), (30, 12))
SHORT_ARM_CASES = [
    (0, [2.632531199098, -6.177975357285], [0.45, 0.4], 1.84777937141e-15),
    (0.05, [2.009772372081, -4.699278650877], [0.3343299690643, 0.3156111837107], 0.1431818018164),
    (0.1, [1.181510178576, -2.732700881957], [0.1805287425283, 0.2033321367877], 0.3336060656281),
    (0.3, [0.2374312388238, -0.4923429150508], [0.005868182232258, 0.07463459840731], 0.550559457377),
]
UNIT_ARM_CASES = [
    (30, 0, 0.2311592591966, [0.01732050807569, -0.03732050807569], 4.210066066983e-18),
    (30, 0.01, 0.2311592591966, [0.0172857884925, -0.03725199525192], 1.775498453165e-05),
    (30, 0.05, 0.2311592591966, [0.0164897905634, -0.03568116518144], 0.0004248294434053),
    (10, 0, 0.07794252059844, [0.05671281819618, -0.1143005230276], 1.604530787325e-17),
    (10, 0.01, 0.07794252059844, [0.05578760796238, -0.1124529132911], 0.0001610541409911),
    (10, 0.05, 0.07794252059844, [0.04005636808476, -0.08103807651752], 0.002899448905436),
    (1, 0, 0.007805238744174, [0.5728996163076, -1.145886501293], 7.108810954589e-17),
    (1, 0.01, 0.007805238744174, [0.2168622893737, -0.4338226913655], 0.006213859575724),
    (1, 0.05, 0.007805238744174, [0.01358783409234, -0.02727992294873], 0.009761574792241),
    (0.1, 0, 0.0007805348591588, [5.729572133544, -11.45915299374], 2.52432268953e-15),
    (0.1, 0.01, 0.0007805348591588, [0.03469100135856, -0.06939246391699], 0.009939440002747),
    (0.1, 0.05, 0.0007805348591588, [0.001391735732171, -0.002793937783808], 0.00999755817328),
    (0, 0, 0.0, [0.0, 0.0], 0.01),
    (0, 0.01, 0.0, [0.0, 0.0], 0.01),
    (0, 0.05, 0.0, [0.0, 0.0], 0.01),
]
ADAPTIVE_PEAKS = [
    (0.1, 0.05, 20.0),
    (0.05, 0.05, 20.0),
    (0.1, 0.1, 10.0),
    (0.1, 0.14142135623730953, 7.071067811865474),
    (0.05, 0.1, 11.547005383792515),
    (0.01, 0.1, 50.251890762960606),
    (0.2, 0.05, 20.0),
    (0.04, 0.04, 25.0),
]


@pytest.mark.parametrize(("damping", "velocity", "achieved", "residual"), SHORT_ARM_CASES)
def test_short_arm(damping, velocity, achieved, residual):
    result = textbook(SHORT_ARM, (0.45, 0.4), damping)
    assert_allclose(result.velocity, velocity, rtol=1e-10)
    assert_allclose(result.achieved, achieved, rtol=1e-10)
    assert np.linalg.norm(result.residual) == pytest.approx(residual, abs=1e-11)
    assert result.sigma_min == pytest.approx(0.08923847015903343, rel=1e-12)


@pytest.mark.parametrize(("elbow", "damping", "sigma_min", "velocity", "residual"), UNIT_ARM_CASES)
def test_unit_arm_as_it_straightens(elbow, damping, sigma_min, velocity, residual):
    result = textbook(planar_jacobian((1, 1), (0, elbow)), (0.01, 0), damping)
    assert_allclose(result.velocity, velocity, rtol=1e-9, atol=1e-14)
    assert result.sigma_min == pytest.approx(sigma_min, rel=1e-10, abs=1e-15)
    assert np.linalg.norm(result.residual) == pytest.approx(residual, abs=1e-12)


def test_damping_at_one_degree_trades_speed_for_residual():
    plain, damped = (textbook(planar_jacobian((1, 1), (0, 1)), (0.01, 0), damping) for damping in (0, 0.05))
    assert np.linalg.norm(plain.velocity) / np.linalg.norm(damped.velocity) == pytest.approx(42.03619651353631)
    assert np.linalg.norm(damped.residual) / 0.01 == pytest.approx(0.976157479224052)


@pytest.mark.parametrize(
    ("damping", "strong", "weak"),
    [(0, 0.4877424259049173, 11.205929440720832), (0.1, 0.48658487613167367, 4.967765052705921)],
)
def test_damping_filters_the_weak_direction_and_spares_the_strong(damping, strong, weak):
    directions = np.linalg.svd(SHORT_ARM)[0].T
    assert_allclose([np.linalg.norm(textbook(SHORT_ARM, u, damping).velocity) for u in directions], [strong, weak])


def gain(sigma, *rule):
    return dls([[sigma]], [1.0], *rule).velocity[0]


def test_fixed_gain_peaks_at_one_over_two_lambda():
    assert gain(0.05, "fixed", 0.1) == pytest.approx(4.0)
    assert max(gain(sigma, "fixed", 0.05) for sigma in np.linspace(0, 0.2, 201)) == pytest.approx(10.0)


@pytest.mark.parametrize(("damping", "threshold", "peak"), ADAPTIVE_PEAKS)
def test_adaptive_gain_peak(damping, threshold, peak):
    highest = max(gain(sigma, "adaptive", damping, threshold) for sigma in np.linspace(0, threshold, 501))
    assert peak * 0.9999 <= highest <= peak * (1 + 1e-12)


@st.composite
def problems(draw):
    """Any shape and rank, with singular values on both sides of the threshold, some of them equal."""
    rows, joints = draw(st.integers(1, 12)), draw(st.integers(1, 12))
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    sigmas = random.choice(10 ** random.uniform(-3, 0.5, 8), draw(st.integers(0, min(rows, joints))))
    left, right = (np.linalg.qr(random.normal(size=(size, size)))[0][:, : len(sigmas)] for size in (rows, joints))
    return left * sigmas @ right.T, random.normal(size=rows)


@given(problems(), st.sampled_from(METHODS))
def test_matches_numpy(problem, method):
    jacobian, v = problem
    left, s, right = np.linalg.svd(jacobian, full_matrices=False)
    inverse, floor = np.divide(1, s, where=s > 1e-12, out=np.zeros_like(s)), 0.1 * s[0] + 1e-100
    squared = {"adaptive": 0.03**2 * max(0, 1 - (s[-1] / 0.05) ** 2), "fixed": 0.03**2}.get(method, 0.0)
    gains = {"pinv": inverse, "truncated": inverse * (s >= 0.05), "jparse": np.where(s > floor, inverse, s / floor**2)}
    expected = right.T @ ((gains[method] if method in gains else s / (s**2 + squared)) * (left.T @ v))
    result = dls(jacobian, v, method, damping=0.03)
    assert_allclose(result.velocity, expected, rtol=0, atol=1e-9 * max(1, np.abs(expected).max()))
    assert_allclose([result.sigma_min, result.damping**2], [s[-1], squared], atol=1e-12)
    assert_allclose(result.achieved + result.residual, v, atol=1e-12)


@given(problems(), st.floats(0.005, 0.3), st.floats(0.005, 0.3))
def test_gain_is_bounded(problem, damping, threshold):
    jacobian, v = problem
    wide = threshold > np.sqrt(2) * damping
    adaptive = 1 / (2 * damping * np.sqrt(1 - (damping / threshold) ** 2)) if wide else 1 / threshold
    for method, bound in (("fixed", 0.5 / damping), ("adaptive", adaptive), ("truncated", 1 / threshold)):
        speed = np.linalg.norm(dls(jacobian, v, method, damping, threshold).velocity)
        assert speed <= bound * np.linalg.norm(v) * (1 + 1e-9)


@given(problems(), st.sampled_from(["adaptive", "fixed", "truncated", "jparse"]))
def test_millimetres_give_the_same_joint_velocities(problem, method):
    jacobian, v = problem
    metres = dls(jacobian, v, method, 0.05, 0.05).velocity
    assert_allclose(dls(1e3 * jacobian, 1e3 * v, method, 50, 50).velocity, metres, atol=1e-9 * max(1, *abs(metres)))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([1, 2], [1]), "matrix"),
        (([[1, 2]], [1, 2]), "1 numbers"),
        (([[np.nan]], [1]), "finite"),
        (([["a"]], [1]), "real numbers"),
        (([[1]], [1], "adaptiv"), "did you mean 'adaptive'"),
        (([[1]], [1], "fixed", -1), "damping"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(DlsError, match=cause):
        dls(*arguments)
