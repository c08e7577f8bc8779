"""Draws `gains.png` from the library's own formula. Run by `make docs`."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ros_dls_ik import Settings, dls
from ros_dls_ik.control.settings import METHODS
from ros_dls_ik.viewer import palette

SIGMA_MAX = 1.0  # m, about a Panda's
SIGMAS = np.linspace(5e-4, 0.15, 600)

figure = Figure(figsize=(9.5, 3.4), dpi=100, layout="constrained")
gain_axes, share_axes = figure.subplots(1, 2)
for method in reversed(METHODS):
    gains = np.array([dls(np.diag([SIGMA_MAX, sigma]), [0.0, 1.0], method).velocity[1] for sigma in SIGMAS])
    style = {
        "label": method,
        "color": np.divide(palette.METHODS[method], 255),
        "lw": 2.6 if method == "adaptive" else 1.4,
    }
    gain_axes.plot(SIGMAS, gains, **style)
    share_axes.plot(SIGMAS, 100 * SIGMAS * gains, **style)
gain_axes.set(ylim=(0, 40), ylabel="gain: rad/s for each m/s asked")
share_axes.set(ylim=(0, 104), ylabel="share that is achieved, %")
for axes in (gain_axes, share_axes):
    axes.axvline(Settings.threshold, color="grey", ls=":")
    axes.set(xlim=(0, SIGMAS[-1]), xlabel="singular value in m; dotted: the threshold")
    axes.spines[["top", "right"]].set_visible(False)
share_axes.legend(loc="lower right", frameon=False, reverse=True)
figure.savefig(Path(__file__).with_name("gains.png"))
