"""The example scripts, and the code in the docs."""

import re
import runpy
from importlib.util import find_spec

import nbclient
import nbformat
import pytest

import decisiongym as dg
from decisiongym.cli.listing import catalogue
from decisiongym.core.lookup import task_class
from decisiongym.experiments.config.experiment import load_experiment
from tests.processes import environment, python
from tests.public_data import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = runpy.run_path(str(ROOT / "scripts" / "write_reference.py"))
# Other tests register ids of their own.
BUNDLED_IDS = [env_id for env_id in dg.list_environments() if env_id.startswith("decisiongym/")]
CHECKS_AFTER_PAGES = {"recipes.md": "assert min(cleanrl_score, sb3_score, torchrl_score) > 0.7"}


def page_of(env_id):
    return ROOT / "docs" / "reference" / f"{REFERENCE['page_name'](env_id)}.md"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


@pytest.mark.parametrize(
    ("line", "made", "printed"),
    [
        ("train.py --steps 4096", "runs/bird-ppo.zip", "The optimum:              6.858"),
        ("compare_agents.py --seeds 2", "runs/bird-horizons/report.html", "6.858   optimum 6.858"),
        ("render_rollout.py", "runs/rocks.gif", "Returns"),
    ],
)
def test_the_example_scripts_run(tmp_path, line, made, printed):
    script, *arguments = line.split()
    assert printed in python(ROOT / "scripts" / script, *arguments, cwd=tmp_path).stdout
    assert (tmp_path / made).stat().st_size > 1000


def test_the_custom_agent_learns_and_competes(tmp_path):
    printed = python(ROOT / "scripts" / "custom_agent.py", "--steps", 100_000, "--seeds", 1, cwd=tmp_path).stdout
    score = {line.split()[0]: float(line.split()[1]) for line in printed.splitlines()[:-1]}
    assert score["random"] + 10 < score["Reinforce"] < score["column-generation"] + 0.5
    assert "Reinforce" in (tmp_path / "runs" / "custom-agent" / "curves.csv").read_text()


def test_the_custom_ppo_competes(tmp_path):
    printed = python(ROOT / "scripts" / "custom_ppo.py", "--steps", 20_000, "--seeds", 1, cwd=tmp_path).stdout
    assert {line.split()[0] for line in printed.splitlines()[:-1]} == {"forager", "fast-ppo", "PartnerAwarePPO"}
    report = (tmp_path / "runs" / "custom-ppo" / "report.html").read_text(encoding="utf-8")
    assert "trained on the torch back end" in report and "trained on the compiled back end" in report


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_the_python_in_the_docs_runs(write, tmp_path, page):
    code = [*blocks(page, "python"), CHECKS_AFTER_PAGES.get(page.name, "")]
    python("-W", "error", write("\n".join(code), "example.py"), cwd=tmp_path)


@pytest.mark.skipif(not find_spec("morl_baselines"), reason="its pygame cannot be installed beside our pygame-ce")
def test_the_recipe_for_morl_baselines_finds_points_of_the_exact_front(write, tmp_path):
    (code,) = blocks(ROOT / "docs" / "recipes.md", "py")
    check = "assert sum(np.isclose(exact, point, atol=1e-3).all(axis=1).any() for point in front) >= 8"
    python(write(code + check, "example.py"), cwd=tmp_path, WANDB_MODE="disabled")


def test_the_tutorial_runs_and_its_learners_learn(tmp_path):
    notebook = nbformat.read(ROOT / "docs" / "tutorial.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "store it without outputs"
    check = """
score = {row["agent"]: row["score"] for row in result["rows"]}
assert not result["failed"] and min(score["fast-ppo"], score["HystereticPPO"]) > score["random"] + 0.2
"""
    notebook.cells.append(nbformat.v4.new_code_cell(check))
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute(env=environment())
    shown = [kind for cell in notebook.cells for output in cell.get("outputs", ()) for kind in output.get("data", ())]
    assert shown.count("text/html") == 2 and "image/png" in shown
    assert all((tmp_path / name).stat().st_size > 1000 for name in ("scores.pdf", "episode.pdf"))


def test_the_experiment_files_in_the_docs_are_valid(write):
    examples = [block for page in PAGES for block in blocks(page, "toml")]
    assert examples
    assert all(load_experiment(write(block, "e.toml")).envs for block in examples)


def test_the_reference_pages_are_current():
    stale = [path.name for path, text in REFERENCE["pages"]().items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "run scripts/write_reference.py"


@pytest.mark.parametrize("env_id", BUNDLED_IDS)
def test_each_environments_page_gives_its_actions_reward_and_ending(env_id):
    sections = REFERENCE["docstring_sections"](task_class(env_id))
    page = page_of(env_id).read_text(encoding="utf-8")
    for heading in ("Observation", "Actions", "Reward", "Ending"):
        assert sections.get(heading), f"the task's docstring has no section {heading}"
        assert f"## {heading}\n\n{sections[heading]}" in page, "run scripts/write_reference.py"


@pytest.mark.parametrize("env_id", BUNDLED_IDS)
def test_the_lines_on_each_environments_page_run(env_id):
    (code,) = blocks(page_of(env_id), "python")
    variables = {}
    exec(code, variables)
    assert variables["env"].unwrapped.task.name == env_id


def test_the_citation_names_this_version():
    assert f"\nversion: {dg.__version__}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")


def test_the_docs_name_every_option():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    items = [item for title, items in catalogue().items() for item in items if title != "baselines"]
    names = {item["name"] for item in items} | {option["name"] for item in items for option in item["options"]}
    assert [name for name in sorted(names) if f"`{name}`" not in text] == []


def test_the_links_in_the_docs_lead_somewhere():
    for page in [*PAGES, *(ROOT / "docs" / "reference").glob("*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
