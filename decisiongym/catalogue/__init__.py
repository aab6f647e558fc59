"""Everything that the package registers. Entries are strings, so no setting is imported here."""

from decisiongym.catalogue import causal, imitation, kitchen, mepomdp, moving_out, shared, stage_graph, teamwork


def register() -> None:
    """Fill the registries."""
    for part in (shared, imitation, mepomdp, stage_graph, causal, teamwork, kitchen, moving_out):
        part.register()
