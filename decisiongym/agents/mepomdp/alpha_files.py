"""Writing a policy without a horizon as the ``.alpha`` and ``.pg`` files of Cassandra's pomdp-solve."""

from pathlib import Path

from decisiongym.agents.mepomdp.policy import Policy
from decisiongym.core.io.files import write_file
from decisiongym.core.io.text import FilePath


def alpha_paths(path: FilePath) -> tuple[Path, Path]:
    """The two files' names, from that of either, or from their common stem."""
    given = Path(path)
    stem = given.with_suffix("") if given.suffix.lower() in (".alpha", ".pg") else given
    return Path(f"{stem}.alpha"), Path(f"{stem}.pg")


def write_alpha_files(policy: Policy, path: FilePath) -> None:
    """Write each node's action and α-vector to one file, and its action and children to the other, in one order.

    Raises:
        InputError: The policy is too large, or a file cannot be written.
    """
    graph = policy.graph
    alpha_path, graph_path = alpha_paths(path)
    vectors = []
    nodes = []
    for node, action in enumerate(graph.actions.tolist()):
        vectors.append(f"{action}\n{' '.join(map(repr, graph.values[node].tolist()))}\n\n")
        nodes.append(f"{node} {action}  {' '.join(map(str, graph.children[node].tolist()))}\n")
    write_file(alpha_path, "".join(vectors).encode())
    write_file(graph_path, "".join(nodes).encode())
