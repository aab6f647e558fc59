"""``decisiongym solve``.

Every command imports this module for its arguments, so the solvers and Matplotlib are imported only where needed.
"""

import argparse
import sys
from typing import TYPE_CHECKING

from rich.console import RenderableType

from decisiongym.console.output import Outcome, table
from decisiongym.core.errors import InputError
from decisiongym.core.io.files import check_writable
from decisiongym.core.io.text import to_number

if TYPE_CHECKING:
    from decisiongym.agents.mepomdp.solution import Solution

_MOST_STARTS_SHOWN = 40
_BYTES_PER_GB = 1e9


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments of ``solve``."""
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help=".POMDP or POMDPX files; several mean their union")
    add("--horizon", required=True, metavar="H", help="the number of actions, or inf")
    add("--initial-states", nargs="+", metavar="S", help="indices or names (default: the file's start belief)")
    add("--discount", type=float, metavar="G", help="default: the file's, or 1")
    add("--method", metavar="M", help="column-generation (the default), frontier or ab-hsvi; for inf, point-based")
    add("--precision", type=float, metavar="GAP", help="for inf: stop when the bounds are this close (default: 0.001)")
    add("--deterministic", action="store_true", help="the best policy that does not randomise, by frontier")
    add("--time-limit", type=float, metavar="SECONDS", help="stop then, with a policy and bounds; Ctrl-C does the same")
    add("--memory-limit", type=float, default=2, metavar="GB", help="likewise (default: 2)")
    add("--save", metavar="FILE", help="save the policy as an agent")
    add("--alpha", metavar="FILE", help="for inf: write pomdp-solve's FILE.alpha and FILE.pg")
    add("--plot", metavar="FILE", help="draw a small policy as a graph (.png, .pdf or .svg)")


def run(arguments: argparse.Namespace) -> Outcome:
    """Find the policy whose worst start is best, in POMDP files."""
    _check_arguments(arguments)
    solution = _solve(arguments)
    document = _document(solution)
    shown = _summary(solution, arguments.deterministic) + _table_of_starts(solution)
    if arguments.save:
        solution.policy.save(arguments.save)
        shown.append(f"Saved the policy to {arguments.save}")
    exit_code = 0
    for write, path in ((_write_alpha, arguments.alpha), (_plot, arguments.plot)):
        try:
            if path:
                shown.append(write(solution, path))
        except InputError as error:  # The solution must not be lost with a policy that is too large for this.
            print(f"decisiongym: error: {error}", file=sys.stderr)
            exit_code = 2
    return Outcome(document, shown, exit_code=exit_code)


def _check_arguments(arguments: argparse.Namespace) -> None:
    """Refuse now what would otherwise fail after a long search."""
    if arguments.save:
        check_writable(arguments.save)
    if arguments.alpha:
        from decisiongym.agents.mepomdp.alpha_files import alpha_paths

        if to_number(arguments.horizon) is not None:
            raise InputError("--alpha is for --horizon inf")
        for path in alpha_paths(arguments.alpha):
            check_writable(path)
    if arguments.plot:
        from decisiongym.viz.charts import figure_format

        check_writable(arguments.plot)
        figure_format(arguments.plot)
    if not arguments.memory_limit > 0:
        raise InputError(f"--memory-limit must be above 0, not {arguments.memory_limit}")


def _solve(arguments: argparse.Namespace) -> "Solution":
    from decisiongym.agents.mepomdp.solution import solve
    from decisiongym.console.progress import progress_bar
    from decisiongym.envs.mepomdp.general import MEPOMDP

    task = MEPOMDP(
        model=arguments.files,
        initial_states=arguments.initial_states,
        horizon=int(arguments.horizon) if arguments.horizon.isdecimal() else arguments.horizon,
        discount=arguments.discount,
    )
    with progress_bar("Solving", None) as show:
        return solve(
            task.model,
            task.options.horizon,
            task.discount,
            method=arguments.method and arguments.method.lower(),
            deterministic=arguments.deterministic,
            time_limit=arguments.time_limit,
            memory_limit=arguments.memory_limit * _BYTES_PER_GB,
            precision=arguments.precision,
            progress=lambda lower, upper: show(0, f"between {lower:.7g} and {upper:.7g}"),
        )


def _document(solution: "Solution") -> dict[str, object]:
    task = solution.policy.task
    return {
        "value": solution.value,
        "lower": solution.lower,
        "upper": solution.upper,
        "optimal": solution.optimal,
        "stopped": solution.stopped,
        "method": solution.method,
        "seconds": solution.seconds,
        "values": solution.values.tolist(),
        "worst_case": solution.worst_case.tolist(),
        "starts": list(task.model.start_names),
        "horizon": task.options.horizon,
        "discount": task.discount,
    }


def _summary(solution: "Solution", deterministic: bool) -> list[RenderableType]:
    from decisiongym.agents.mepomdp.solvers.methods import STOPS

    if solution.stopped is not None:
        optimal = f"no: it {STOPS[solution.stopped]}"
    elif solution.policy.task.is_endless:
        optimal = f"yes, to within {solution.upper - solution.lower:.2g}"
    elif deterministic:
        optimal = "yes, among deterministic policies"
    else:
        optimal = "yes"
    task = solution.policy.task
    plan_count = len(solution.policy.plans.roots)
    policy = "one plan" if plan_count == 1 else f"a mixture of {plan_count} plans"
    return [
        f"value     {_number(solution.value)}",
        f"bounds    lower {_number(solution.lower)}, upper {_number(solution.upper)}",
        f"optimal   {optimal}",
        f"policy    {policy}, horizon {task.options.horizon}, discount {task.discount:g}",
        f"method    {solution.method}, {solution.seconds:.3f} s\n",
    ]


def _table_of_starts(solution: "Solution") -> list[RenderableType]:
    starts = solution.policy.task.model.start_names
    rows = [
        [name, _number(value), _number(weight)]
        for name, value, weight in zip(starts, solution.values, solution.worst_case, strict=True)
    ]
    shown: list[RenderableType] = [
        table(["Start", "Value", "Worst-case weight"], rows[:_MOST_STARTS_SHOWN], figures=True)
    ]
    if len(rows) > _MOST_STARTS_SHOWN:
        shown.append(f"... and {len(rows) - _MOST_STARTS_SHOWN} more starts, which --json gives")
    return shown


def _write_alpha(solution: "Solution", path: str) -> str:
    from decisiongym.agents.mepomdp.alpha_files import alpha_paths, write_alpha_files

    write_alpha_files(solution.policy, path)
    alpha_path, graph_path = alpha_paths(path)
    graph = solution.policy.graph
    first_nodes = ", ".join(map(str, graph.plans.searchsorted(solution.policy.plans.roots)))
    return f"Wrote {len(graph.plans):,} nodes to {alpha_path} and {graph_path}. The policy begins at node {first_nodes}"


def _plot(solution: "Solution", path: str) -> str:
    from decisiongym.agents.mepomdp.cyclic_graph import draw_endless_policy
    from decisiongym.agents.mepomdp.policy_graph import draw_policy
    from decisiongym.viz.charts import save_figure

    draw = draw_endless_policy if solution.policy.task.is_endless else draw_policy
    save_figure(draw(solution.policy, f"Worst-start value {solution.value:.6g}"), path)
    return f"Drew the policy in {path}"


def _number(value: float) -> str:
    """A number to the solvers' precision."""
    return f"{round(value, 7) + 0.0:.7f}"  # Adding zero turns −0 into 0.
