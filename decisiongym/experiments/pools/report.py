"""A pool's page: its headroom, its cross-play matrix, and each member with its rollout."""

import base64
from collections.abc import Mapping
from importlib import resources
from pathlib import Path

import numpy as np

from decisiongym.core.io.files import write_file
from decisiongym.core.trained_pool import TrainedPool

PAGE = "report.html"


def write_pool_report(pool: TrainedPool, animations: Mapping[str, bytes], folder: Path) -> None:
    """Write ``report.html``, and the members' GIFs, which are given by label, to ``rollouts``."""
    from jinja2 import Environment, StrictUndefined

    from decisiongym.evaluation.charts import matrix_figure
    from decisiongym.viz.charts import figure_bytes

    for label, gif in animations.items():
        write_file(folder / "rollouts" / f"{label}.gif", gif)
    cross_play = pool.findings["cross_play"]
    partners = [member.label for member in pool.members["test"]]
    figure = matrix_figure(np.array(cross_play["returns"]), cross_play["players"], partners, "Mean return")
    write_file(folder / "figures" / "cross-play.pdf", figure_bytes(figure, "pdf"))
    source = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    template = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True).from_string(source)
    matrix = base64.b64encode(figure_bytes(figure, "svg")).decode()
    write_file(folder / PAGE, template.render(pool=pool, animated=list(animations), matrix=matrix))
