"""A backend for matplotlib that shows a figure by saving it as `figure-N.png` in the working folder."""

from __future__ import annotations

from itertools import count
from pathlib import Path

from matplotlib.backend_bases import FigureManagerBase
from matplotlib.backends.backend_agg import FigureCanvasAgg

# The program may have changed its current folder by now.
WORKING_FOLDER = Path(__file__).parent.parent


class FigureManager(FigureManagerBase):
    """Stands for a window, so a figure that is shown again replaces its own file."""

    path: Path | None = None

    def show(self) -> None:
        if self.path is None:
            paths = (WORKING_FOLDER / f"figure-{number}.png" for number in count(1))
            self.path = next(path for path in paths if not path.exists())
        self.canvas.figure.savefig(self.path, format="png", bbox_inches="tight")


class FigureCanvas(FigureCanvasAgg):
    manager_class = FigureManager


def show(*, block: bool | None = None) -> None:
    """As on a desktop, the figures are closed by the time that a blocking call returns."""
    from matplotlib import pyplot

    current = pyplot.gcf() if pyplot.get_fignums() else None
    for number in pyplot.get_fignums():
        pyplot.figure(number).show()
    if block or (block is None and not pyplot.isinteractive()):
        pyplot.close("all")
    elif current is not None:
        pyplot.figure(current)
