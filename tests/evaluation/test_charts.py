import numpy as np

from decisiongym.evaluation.charts import points_by_agent
from decisiongym.viz.charts import new_axes, new_figure, series_style


def test_points_leave_out_undefined_values_and_agents_keep_their_places():
    axes = new_axes(new_figure(), "", "")
    agents = {"failed": [], "scored": [{"a": 1.0, "b": None}, {"a": 3.0, "b": 5.0, "c": np.nan}]}
    handles = points_by_agent(axes, agents, ["a", "b", "c"], names=["A", "B", "$C$"], spread=1)
    assert list(handles) == ["scored"]
    np.testing.assert_array_equal(handles["scored"].get_xydata(), [[0.25, 2], [1.25, 5], [2.25, np.nan]])
    assert handles["scored"].get_color() == series_style(1)["color"]
    assert [label.get_text() for label in axes.get_xticklabels()] == ["A", "B", r"\$C\$"]
    assert axes.get_xlim() == (-0.5, 2.5)
