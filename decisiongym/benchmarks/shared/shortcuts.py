"""When an Evaluation may score an agent from its tables or its kernel, without asking it to act."""

from typing import TypeGuard, TypeVar

from decisiongym.core.agent import Agent

AgentT = TypeVar("AgentT", bound=Agent)


def acts_as(agent: object, base: type[AgentT]) -> TypeGuard[AgentT]:
    """Whether the agent is of this class, and has overridden neither its ``act`` nor its ``predict``."""
    return isinstance(agent, base) and type(agent).act is base.act and type(agent).predict is base.predict
