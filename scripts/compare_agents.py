"""Compare agents from Python: what does planning for the worst expert buy, as the horizon grows?"""

import argparse

import decisiongym as dg

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seeds", type=int, default=5)
parser.add_argument("--out", default="runs/bird-horizons")
arguments = parser.parse_args()

agents = ["random", "qmdp", "bayes", "column-generation"]
envs = [
    {"name": f"horizon {horizon}", "id": "decisiongym/Bird-v0", "options": {"horizon": horizon}, "agents": agents}
    for horizon in (4, 8, 12)
]
result = dg.compare({"title": "Bird by horizon", "seeds": arguments.seeds, "env": envs}, out=arguments.out)

for row in result["rows"]:
    print(f"{row['env']:12}{row['agent']:20}{row['score']:8.3f}   {row['reference_kind']} {row['reference']:.3f}")
print(f"Report: {arguments.out}/report.html")
