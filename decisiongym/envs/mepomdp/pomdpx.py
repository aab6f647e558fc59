"""Reading POMDPX, the factored XML format of SARSOP."""

import functools
import graphlib
import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from lxml import etree
from lxml.etree import _Element as Element

from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.io.text import to_number
from decisiongym.core.names import Names
from decisiongym.core.options import Probability, checked
from decisiongym.core.probabilities import row_scales
from decisiongym.envs.common.tabular import limits
from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.mepomdp.factored import Factor, FactoredModel, Product, Variable

_MOST_CELLS = 100_000_000  # In all tables, written out.
_MOST_WRITTEN_CELLS = 2_000_000_000  # By all entries, since each wildcard may write a whole table again.
_MOST_TABLE_VARIABLES = 32
_SECTIONS = (
    "Description",
    "Discount",
    "Variable",
    "InitialStateBelief",
    "StateTransitionFunction",
    "ObsFunction",
    "RewardFunction",
)
_NUMBERED_VALUES = {"StateVar": ("s", "states"), "ObsVar": ("o", "observations"), "ActionVar": ("a", "actions")}
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_EVERY = "*"
_LISTED = "-"


class PomdpxParser:
    """Turns the text of a POMDPX file into a model."""

    def __init__(self, text: str) -> None:
        self._text = text.lstrip()  # XML allows nothing before its declaration.
        self._skipped_lines = text.count("\n", 0, len(text) - len(self._text))
        self._line: int | None = None
        self._values: dict[str, Names] = {}
        """By variable."""
        self._cells = 0
        self._written_cells = 0

    def error_line(self) -> int | None:
        """The line that the last error is about, if it is about one."""
        return self._line

    def parse(self) -> Model:
        """The flat model, or an ``InputError``."""
        root = self._root()
        with self._at(root):
            self._children(root, _SECTIONS)
            with self._at(self._only(root, "Discount")) as element:
                discount = checked(Probability, float(_numbers(element, 1)[0]), "the discount")
            actions, states, next_states, observations, reward_names = self._variables(self._only(root, "Variable"))
            seen_only = [name for name in observations.sizes if name not in next_states.sizes]
            start = self._distributions(root, "InitialStateBelief", states.sizes, [])
            before = [*actions.sizes, *states.sizes]
            transitions = self._distributions(root, "StateTransitionFunction", next_states.sizes, before)
            emissions = self._distributions(root, "ObsFunction", seen_only, [*actions.sizes, *next_states.sizes])
            functions = self._children(self._only(root, "RewardFunction"), ["Func"])
            rewards = [self._reward(function, reward_names) for function in functions]
        model = FactoredModel(
            actions, states, next_states, observations, start, transitions, emissions, rewards, discount
        )
        return model.flatten()

    def _root(self) -> Element:
        # The text is already decoded, whatever encoding it declares.
        parser = etree.XMLParser(
            encoding="utf-8", resolve_entities=False, huge_tree=True, remove_comments=True, remove_pis=True
        )
        if "<!ENTITY" in self._text:
            raise InputError("it declares XML entities, which are not expanded")
        try:
            root = etree.fromstring(self._text.encode(), parser)
        except etree.XMLSyntaxError as error:
            self._line = (error.lineno or 1) + self._skipped_lines
            raise InputError(f"not well-formed XML: {error.msg}") from None
        if _tag(root) != "pomdpx":
            raise InputError(f"it is XML, but begins with <{_tag(root)}> and not <pomdpx>")
        return root

    @contextmanager
    def _at(self, element: Element) -> Iterator[Element]:
        """Blame an error inside on this element's line, unless it is blamed on an element within."""
        outer_line = self._line
        self._line = element.sourceline + self._skipped_lines  # type: ignore[operator]
        yield element
        self._line = outer_line

    def _children(self, parent: Element, tags: Collection[str]) -> list[Element]:
        """The elements in this one, each of which must have one of these tags."""
        for child in parent:
            if _tag(child) not in tags:
                with self._at(child):
                    raise InputError(f"in <{_tag(parent)}>: {unknown_name('element', _tag(child), tags)}")
        return list(parent)

    def _only(self, parent: Element, tag: str) -> Element:
        found = [child for child in parent if _tag(child) == tag]
        if len(found) != 1:
            with self._at(found[1] if found else parent):
                raise InputError(f"<{_tag(parent)}> must have one <{tag}>, and has {len(found)}")
        return found[0]

    def _variables(self, section: Element) -> tuple[Product, Product, Product, Product, list[str]]:
        """The actions, the states before and after, and the observations; and the names of the rewards."""
        by_tag: dict[str, list[Variable]] = {tag: [] for tag in _NUMBERED_VALUES}
        next_states = []
        fully_observed = []
        reward_names = []
        for element in self._children(section, [*_NUMBERED_VALUES, "RewardVar"]):
            with self._at(element):
                tag = _tag(element)
                if tag == "RewardVar":
                    reward_names.append(_attribute(element, "vname"))
                    continue
                values = self._value_names(element)
                by_tag[tag].append(self._declare(element, "vnamePrev" if tag == "StateVar" else "vname", values))
                limits.check_counts(**{_NUMBERED_VALUES[tag][1]: Product(by_tag[tag]).size})
                if tag == "StateVar":
                    next_states.append(self._declare(element, "vnameCurr", values))
                    if _is_fully_observed(element):
                        fully_observed.append(next_states[-1])
        actions = Product(by_tag["ActionVar"])
        states = Product(by_tag["StateVar"])
        observations = Product(fully_observed + by_tag["ObsVar"])
        with self._at(section):
            if not actions.variables or not states.variables or not observations.variables:
                raise InputError("it needs an <ActionVar>, a <StateVar>, and an <ObsVar> or a fully observed variable")
            limits.check_counts(states=states.size, actions=actions.size, observations=observations.size)
        return actions, states, Product(next_states), observations, reward_names

    def _value_names(self, variable: Element) -> tuple[str, ...]:
        given = self._children(variable, ["ValueEnum", "NumValues"])
        if len(given) != 1:
            raise InputError("a variable needs either <ValueEnum> or <NumValues>")
        if _tag(given[0]) == "ValueEnum":
            return tuple(_words(given[0]))
        prefix, kind = _NUMBERED_VALUES[_tag(variable)]
        count = checked(int, float(_numbers(given[0], 1)[0]), "<NumValues>")
        limits.check_counts(**{kind: count})
        return tuple(f"{prefix}{number}" for number in range(count))

    def _declare(self, element: Element, attribute: str, values: tuple[str, ...]) -> Variable:
        name = _attribute(element, attribute)
        if name in self._values:
            raise InputError(f"two variables are named {name!r}")
        self._values[name] = Names(f"{name} value", values)
        return Variable(name, values)

    def _distributions(self, root: Element, tag: str, drawn: Collection[str], given: Sequence[str]) -> list[Factor]:
        """One distribution for each variable of ``drawn``, in an order in which each comes after its parents."""
        if not drawn:
            return []
        by_variable: dict[str, Factor] = {}
        with self._at(self._only(root, tag)) as section:
            for element in self._children(section, ["CondProb"]):
                with self._at(element):
                    name = self._subject(element, drawn)
                    if name in by_variable:
                        raise InputError(f"<{tag}> gives {name} twice")
                    variables = (*self._parents(element, [*given, *drawn]), name)
                    by_variable[name] = self._normalised(variables, self._table(element, variables, "ProbTable"))
            missing = [name for name in drawn if name not in by_variable]
            if missing:
                raise InputError(f"<{tag}> has no <CondProb> for {missing[0]}")
            graph = {name: factor.variables[:-1] for name, factor in by_variable.items()}
            try:
                order = list(graphlib.TopologicalSorter(graph).static_order())
            except graphlib.CycleError as error:
                raise InputError(
                    f"in <{tag}> the variables depend on each other: {' → '.join(error.args[1])}"
                ) from None
        return [by_variable[name] for name in order if name in by_variable]

    def _reward(self, function: Element, names: Collection[str]) -> Factor:
        with self._at(function):
            self._subject(function, names)
            variables = self._parents(function, self._values)
            return Factor(variables, self._table(function, variables, "ValueTable"))

    def _subject(self, element: Element, allowed: Collection[str]) -> str:
        self._children(element, ["Var", "Parent", "Parameter"])
        with self._at(self._only(element, "Var")) as subject:
            name = " ".join(_words(subject))
            if name not in allowed:
                raise InputError(f"here <Var> must be one of {', '.join(allowed)}, not {name!r}")
        return name

    def _parents(self, element: Element, allowed: Collection[str]) -> tuple[str, ...]:
        with self._at(self._only(element, "Parent")) as listing:
            parents = () if _words(listing) == ["null"] else tuple(_words(listing))
            for name in parents:
                if name not in allowed:
                    raise InputError(f"{name!r} cannot be a parent here. These can: {', '.join(allowed)}")
            if len(set(parents)) < len(parents):
                raise InputError("a parent is listed twice")
            if len(parents) >= _MOST_TABLE_VARIABLES:
                raise InputError(f"too large: {len(parents)} parents, and the limit is {_MOST_TABLE_VARIABLES - 1}")
        return parents

    def _table(self, element: Element, variables: Sequence[str], numbers_tag: str) -> np.ndarray:
        """The table that the entries write. The last one wins in each cell, and a cell that none writes is 0."""
        with self._at(self._only(element, "Parameter")) as parameter:
            kind = parameter.get("type", "TBL").strip()
            if kind.upper() != "TBL":
                raise InputError(f"the parameter's type is {kind}, and only tables (TBL) are read")
            shape = [self._values[name].count for name in variables]
            self._cells += math.prod(shape)
            if self._cells > _MOST_CELLS:
                raise InputError(f"too large: the tables have {self._cells:,} cells, and the limit is {_MOST_CELLS:,}")
            table = np.zeros(shape)
            for entry in self._children(parameter, ["Entry"]):
                with self._at(entry):
                    self._write(table, variables, entry, numbers_tag)
        return table

    def _write(self, table: np.ndarray, variables: Sequence[str], entry: Element, numbers_tag: str) -> None:
        self._children(entry, ["Instance", numbers_tag])
        with self._at(self._only(entry, "Instance")) as instance:
            words = _words(instance)
            if len(words) != len(variables):
                raise InputError(f"<Instance> has {len(words)} values for the variables {' '.join(variables)}")
            slices = tuple(map(self._axis_slice, variables, words))
            region = table[slices] if slices else table  # A reward may depend on nothing.
            self._written_cells += region.size
            if self._written_cells > _MOST_WRITTEN_CELLS:
                raise InputError(f"too large: the entries write over {_MOST_WRITTEN_CELLS:,} cells")
        listed_shape = [size if word == _LISTED else 1 for word, size in zip(words, table.shape, strict=True)]
        with self._at(self._only(entry, numbers_tag)) as numbers:
            keyword = (numbers.text or "").strip().lower() if numbers_tag == "ProbTable" else ""
            if keyword == "uniform":
                region[...] = 1 / table.shape[-1]
            elif keyword == "identity":
                sizes = [size for word, size in zip(words, table.shape, strict=True) if word == _LISTED]
                if len(sizes) != 2 or sizes[0] != sizes[1]:
                    raise InputError("identity needs a '-' for each of two variables with equally many values")
                region[...] = np.eye(sizes[0]).reshape(listed_shape)
            else:
                values = _numbers(numbers, math.prod(listed_shape))
                if numbers_tag == "ProbTable" and values.min() < 0:
                    raise InputError(f"{values.min():g} is no probability")
                region[...] = values.reshape(listed_shape)

    def _axis_slice(self, variable: str, word: str) -> slice:
        if word in (_EVERY, _LISTED):
            return slice(None)
        index = self._values[variable].index(word)
        return slice(index, index + 1)

    def _normalised(self, variables: tuple[str, ...], table: np.ndarray) -> Factor:
        rows = table.reshape(-1, table.shape[-1])
        rows /= row_scales(rows.sum(axis=1), functools.partial(self._row_name, variables, table.shape))[:, None]
        return Factor(variables, table)

    def _row_name(self, variables: tuple[str, ...], shape: tuple[int, ...], row: int) -> str:
        *parents, name = variables
        indices = np.unravel_index(row, shape[:-1])
        values = [
            f"{parent} = {self._values[parent].name(int(index))}"
            for parent, index in zip(parents, indices, strict=True)
        ]
        return f"the distribution of {name}" + (f" given {', '.join(values)}" if parents else "")


def _tag(element: Element) -> str:
    """Without its namespace."""
    return str(element.tag).rpartition("}")[2]


def _words(element: Element) -> list[str]:
    if len(element):
        raise InputError(f"<{_tag(element)}> must hold only text")
    return (element.text or "").split()


def _attribute(element: Element, name: str) -> str:
    value = element.get(name, "").strip()
    if not value:
        raise InputError(f"<{_tag(element)}> has no {name}")
    return value


def _is_fully_observed(element: Element) -> bool:
    given = element.get("fullyObs", "false")
    if given.strip().lower() not in _BOOLEANS:
        raise InputError(f"fullyObs is true or false, not {given!r}")
    return _BOOLEANS[given.strip().lower()]


def _numbers(element: Element, count: int) -> np.ndarray:
    words = _words(element)
    if len(words) != count:
        raise InputError(f"<{_tag(element)}> has {len(words):,} numbers, where it needs {count:,}")
    numbers = [to_number(word) for word in words]
    if None in numbers:
        raise InputError(f"<{_tag(element)}> holds {words[numbers.index(None)]!r:.60}, which is no finite number")
    return np.array(numbers)
