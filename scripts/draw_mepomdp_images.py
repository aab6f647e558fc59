"""Draw the pictures of the multi-environment POMDPs that need a model: a user's own one, and two policies."""

from draw_doc_images import FOLDER, draw_scene

import decisiongym as dg
from decisiongym.agents.mepomdp import solve
from decisiongym.agents.mepomdp.cyclic_graph import draw_endless_policy
from decisiongym.agents.mepomdp.policy_graph import draw_policy
from decisiongym.benchmarks.shared.manual import Scene
from decisiongym.viz.charts import save_figure

bird = dg.make_task("decisiongym/Bird-v0").model
draw_scene(Scene("decisiongym/MEPOMDP-v0", "column-generation", steps=4, options={"model": bird}))

tiger = dg.make_task("decisiongym/Tiger-v0").model
solution = solve(tiger, 5)
save_figure(draw_policy(solution.policy, f"Worst-start value {solution.value:.6g}"), FOLDER / "policy.png")

solution = solve(tiger.mixed(), "inf", 0.95)
save_figure(draw_endless_policy(solution.policy, f"Worst-start value {solution.value:.6g}"), FOLDER / "endless.png")
