"""No-skip stage graphs, and MuSiQue's questions, which have the same shape."""

from decisiongym.envs.stage_graph.graph import StagedGraph
from decisiongym.envs.stage_graph.musique import read_musique
from decisiongym.envs.stage_graph.questions import diagnose_answers
from decisiongym.envs.stage_graph.reader import read_graph

__all__ = ["StagedGraph", "diagnose_answers", "read_graph", "read_musique"]
