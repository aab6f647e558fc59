"""Comparisons' folders with chosen scores, which no job has to compute."""

from decisiongym.experiments.execution.store import Store
from decisiongym.experiments.report.summary import summarise


def env(name, agents, references=((1.0, 0.0),), kind="best-known", **manifest):
    """An environment. ``agents`` has each label's runs: scores, or results with ``metrics``.

    ``references`` has the reference and the score of random play, once or for each seed.
    """
    return {"name": name, "agents": agents, "references": references, "kind": kind, "manifest": manifest}


def run(score, metrics=(), **result):
    return {"metrics": {"score": score, **dict(metrics)}, **result}


def stored(folder, *envs, title="Test", first_release=False):
    """Write the folder, and return its summary."""
    store = Store(folder)
    seeds = list(range(len(next(iter(envs[0]["agents"].values())))))
    manifests = [_stored_env(store, f"env{number}", each, first_release) for number, each in enumerate(envs)]
    store.write_manifest({"title": title, "seeds": seeds, "envs": manifests})
    return summarise(store)


def _stored_env(store, stem, env, first_release):
    tasks = [f"{stem}-{value}-{random}" for value, random in env["references"]]
    for task, (value, random) in zip(tasks, env["references"], strict=True):
        reference = None if value is None else {"value": value, "kind": env["kind"], "how": "Given.", "details": {}}
        store.write(task, {"job": {"task": task}, "versions": {}, "reference": reference, "random": random})
    agents = []
    for number, (label, runs) in enumerate(env["agents"].items()):
        names = [f"{stem}-agent{number}-seed{seed}" for seed in range(len(runs))]
        for seed, result in enumerate(runs):
            job = {"task": tasks[seed % len(tasks)], "seed": seed}
            defaults = {"job": job, "versions": {}, "curve": [], "steps": 0, "learning_seconds": 0.0}
            store.write(names[seed], defaults | (result if isinstance(result, dict) else run(result)))
        agents.append({"label": label, "name": "random", "settings": {}, "runs": names})
    manifest = {"name": env["name"], "id": "Test-v0", "setting": None, "options": {}, "inputs": {}, "columns": {}}
    manifest |= {"score_name": "Score", "method": "Given.", "agents": agents}
    manifest |= {"reference": tasks[0], "other_references": list(dict.fromkeys(tasks))[1:]}
    if len(tasks) > 1 and not first_release:
        manifest["references_by_seed"] = tasks
    return manifest | env["manifest"]
