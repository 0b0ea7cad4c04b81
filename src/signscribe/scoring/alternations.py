"""References with alternations, as in sclite's `A { B / C D / @ } E`."""

import re
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from signscribe.core.errors import SignscribeError
from signscribe.core.types import Integers
from signscribe.scoring.alignment import DELETION_COST, INSERTION_COST, SUBSTITUTION_COST, check_lengths
from signscribe.scoring.protocols import Protocol


class _Node(NamedTuple):
    gloss: str
    """Empty for the start node, and for `@`, which stands for no word."""
    predecessors: list[int]


def resolve_alternations(
    reference: Sequence[str], hypothesis: Sequence[str], protocol: Protocol
) -> list[str]:
    """Return the glosses of `reference`, with the alternatives that align to `hypothesis` at the least cost.

    Raises:
        SignscribeError: An alternation is not closed, or the sentences are too long to align.
    """
    # A gloss such as {X} or CL{1} is not an alternation.
    if not re.search(r"(?<!\S)\{(\s|[^}]*/)", " ".join(reference)):
        return list(reference)
    nodes, final_indices = _parse_graph(reference)
    words = np.array(protocol.hypothesis(hypothesis), object)
    check_lengths(len(nodes), len(words))
    insertion_costs = INSERTION_COST * np.arange(len(words) + 1, dtype=np.int32)
    compared_forms = ["".join(protocol.reference([node.gloss])) for node in nodes]
    # costs[i][j] is the least cost of aligning a path that ends at node i with the first j words.
    costs: list[Integers] = [insertion_costs]
    for node, form in zip(nodes[1:], compared_forms[1:], strict=True):
        previous = reduce(np.minimum, (costs[index] for index in node.predecessors))
        row = previous
        if form:
            row = previous + DELETION_COST
            row[1:] = np.minimum(row[1:], previous[:-1] + SUBSTITUTION_COST * (words != form))
        costs.append(np.minimum.accumulate(row - insertion_costs) + insertion_costs)

    def select_cheapest(indices: list[int], word_count: int) -> int:
        # As in sclite, a tie goes to an alternative that has a word.
        return min(indices, key=lambda index: (costs[index][word_count], not nodes[index].gloss))

    glosses = []
    word_count = len(words)
    index = select_cheapest(final_indices, word_count)
    while index:
        node, form, cost = nodes[index], compared_forms[index], costs[index][word_count]
        if form and word_count:
            diagonal_cost = min(costs[other][word_count - 1] for other in node.predecessors)
            if cost == diagonal_cost + SUBSTITUTION_COST * (words[word_count - 1] != form):
                word_count -= 1
            elif cost == costs[index][word_count - 1] + INSERTION_COST:
                word_count -= 1
                continue
        glosses.append(node.gloss)
        index = select_cheapest(node.predecessors, word_count)
    return [gloss for gloss in reversed(glosses) if gloss]


def _parse_graph(reference: Sequence[str]) -> tuple[list[_Node], list[int]]:
    """Return the nodes in topological order, start node first, and the indices at which a path can end."""
    nodes = [_Node("", [])]
    frontier = [0]
    # For each open brace: the nodes that precede it, and those that end its finished alternatives.
    open_alternations: list[tuple[list[int], list[int]]] = []
    for token in reference:
        is_markup = bool(open_alternations) or token.startswith("{")
        for part in filter(None, re.split("([{/}])", token)) if is_markup else [token]:
            if part == "{":
                open_alternations.append((frontier, []))
            elif part in ("/", "}") and open_alternations:
                entry_indices, exit_indices = open_alternations[-1]
                if frontier is not entry_indices:  # sclite ignores an empty alternative.
                    exit_indices += frontier
                frontier = entry_indices if part == "/" else open_alternations.pop()[1] or entry_indices
            else:
                nodes.append(_Node("" if part == "@" and open_alternations else part, frontier))
                frontier = [len(nodes) - 1]
    if open_alternations:
        raise SignscribeError("an alternation opens with { and has no closing }")
    return nodes, frontier
