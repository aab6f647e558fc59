"""``decisiongym solve``."""

import argparse
import sys
from typing import Any

from decisiongym.console.output import Outcome, table
from decisiongym.core.errors import InputError
from decisiongym.core.io.files import check_writable

_MOST_STARTS_SHOWN = 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The arguments of ``solve``."""
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help=".POMDP files; several mean their union")
    add("--horizon", type=int, required=True, metavar="H", help="the number of actions")
    add("--initial-states", nargs="+", metavar="S", help="indices or names (default: the file's start belief)")
    add("--discount", type=float, metavar="G", help="default: the file's, or 1")
    add(
        "--method",
        default="column-generation",
        metavar="M",
        help="column-generation (the default), frontier or ab-hsvi",
    )
    add("--deterministic", action="store_true", help="the best policy that does not randomise, by frontier")
    add("--time-limit", type=float, metavar="SECONDS", help="stop then, with a policy and bounds; Ctrl-C does the same")
    add("--memory-limit", type=float, default=2, metavar="GB", help="likewise (default: 2)")
    add("--save", metavar="FILE", help="save the policy as an agent")
    add("--plot", metavar="FILE", help="draw a small policy as a graph (.png, .pdf or .svg)")


def run(arguments: argparse.Namespace) -> Outcome:
    """Find the policy whose worst start is best, in POMDP files."""
    from decisiongym.agents.mepomdp import solution as solving
    from decisiongym.console.progress import progress_bar
    from decisiongym.envs.mepomdp.general import MEPOMDP

    for path in filter(None, (arguments.save, arguments.plot)):
        check_writable(path)
    if arguments.plot:
        from decisiongym.viz.charts import figure_format

        figure_format(arguments.plot)
    if not arguments.memory_limit > 0:
        raise InputError(f"--memory-limit must be above 0, not {arguments.memory_limit}")
    task = MEPOMDP(
        model=arguments.files,
        initial_states=arguments.initial_states,
        horizon=arguments.horizon,
        discount=arguments.discount,
    )
    with progress_bar("Solving", None) as show:
        solution = solving.solve(
            task.model,
            task.horizon,
            task.discount,
            arguments.method.lower(),
            arguments.deterministic,
            arguments.time_limit,
            memory_limit=arguments.memory_limit * 1e9,
            progress=lambda lower, upper: show(0, f"between {lower:.7g} and {upper:.7g}"),
        )
    starts = list(task.model.start_names)
    document = {
        name: getattr(solution, name) for name in ("value", "lower", "upper", "optimal", "stopped", "method", "seconds")
    }
    document |= {"values": solution.values.tolist(), "worst_case": solution.worst_case.tolist(), "starts": starts}
    document |= {"horizon": task.horizon, "discount": task.discount}
    status = "yes" if solution.stopped is None else f"no: it {solving.STOPS[solution.stopped]}"
    policy = "one plan" if (plans := len(solution.policy.plans[1])) == 1 else f"a mixture of {plans} plans"
    rows = [
        [name, _figure(value), _figure(weight)]
        for name, value, weight in zip(starts, solution.values, solution.worst_case, strict=True)
    ]
    shown: list[Any] = [
        f"value     {_figure(solution.value)}",
        f"bounds    lower {_figure(solution.lower)}, upper {_figure(solution.upper)}",
        f"optimal   {status}{', among deterministic policies' * (arguments.deterministic and solution.optimal)}",
        f"policy    {policy}, horizon {task.horizon}, discount {task.discount:g}",
        f"method    {solution.method}, {solution.seconds:.3f} s\n",
        table(["Start", "Value", "Worst-case weight"], rows[:_MOST_STARTS_SHOWN], figures=True),
    ]
    if len(rows) > _MOST_STARTS_SHOWN:
        shown.append(f"... and {len(rows) - _MOST_STARTS_SHOWN} more starts, which --json gives")
    if arguments.save:
        solution.policy.save(arguments.save)
        shown.append(f"Saved the policy to {arguments.save}")
    if arguments.plot:
        from decisiongym.agents.mepomdp.policy_graph import draw_policy
        from decisiongym.viz.charts import save_figure

        try:
            save_figure(draw_policy(solution.policy, f"Worst-start value {solution.value:.6g}"), arguments.plot)
        except InputError as error:  # The solution must not be lost with the picture.
            print(f"decisiongym: error: {error}", file=sys.stderr)
            return Outcome(document, shown, 2)
        shown.append(f"Drew the policy in {arguments.plot}")
    return Outcome(document, shown)


def _figure(value: float) -> str:
    """To the solvers' precision."""
    return f"{round(value, 7) + 0.0:.7f}"
