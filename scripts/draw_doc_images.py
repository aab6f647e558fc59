"""Draw the pictures in docs/images."""

from pathlib import Path

from PIL import Image

import decisiongym as dg
from decisiongym.agents.mepomdp import solve
from decisiongym.agents.mepomdp.policy_graph import draw_policy
from decisiongym.viz.charts import save_figure

FOLDER = Path(__file__).parent.parent / "docs" / "images"
# For each id: its options, an agent, and the steps to take before the picture.
SCENES = {
    "MEPOMDP-v0": ({"model": dg.make_task("decisiongym/Bird-v0").model}, "column-generation", 4),
    "Tiger-v0": ({}, "column-generation", 2),
    "RockSample-v0": ({"rocks": [(0, 1), (1, 1), (1, 2), (2, 0)], "good": 2, "horizon": 9}, "column-generation", 4),
    "Bird-v0": ({}, "column-generation", 6),
    "RobotNavigation-v0": ({"sensor_noise": 0.2, "horizon": 6}, "column-generation", 2),
    "CausalBandit-v0": ({"model": "instrument", "arms": "mis"}, "hull-ucb", 3000),
    "QueryBandit-v0": ({}, "query-ucb", 600),
    "StageGraph-v0": ({"horizons": 3}, "shortest-path", 3),
    "BitGame-v0": ({}, "coin", 18),
    "PredatorPrey-v0": ({}, "chaser", 45),
    "Foraging-v0": ({}, "forager", 4),
    "Kitchen-v0": ({"layout": "coordination_ring", "partners": "cook", "seat": 0}, "cook", 201),
}

FOLDER.mkdir(exist_ok=True)
for name, (options, agent_name, steps) in SCENES.items():
    env = dg.make(f"decisiongym/{name}", render_mode="rgb_array", **options)
    agent, memory = dg.make_agent(agent_name, env.task), None
    observation, _ = env.reset(seed=1)
    for _ in range(steps):
        action, memory = agent.predict(observation, memory)
        observation = env.step(action)[0]
    Image.fromarray(env.render()).quantize(128).save(FOLDER / f"{name}.png", optimize=True)

solution = solve(dg.make_task("decisiongym/Tiger-v0").model, 5)
save_figure(draw_policy(solution.policy, f"Worst-start value {solution.value:.6g}"), FOLDER / "policy.png")
