"""What each row has put into autograd's graph."""

from __future__ import annotations

from typing import Any

import torch


def nodes_by_row(ends: list[list[Any]]) -> list[list[Any]]:
    """Give each node to the first row that leads to it. `ends` holds the nodes of each row's outputs."""
    seen = set()
    rows: list[list[Any]] = []
    for pending in map(list, ends):
        rows.append([])
        while pending:
            node = pending.pop()
            if node is not None and node not in seen:
                seen.add(node)
                rows[-1].append(node)
                pending += [earlier for earlier, _ in node.next_functions]
    return rows


def weights_in(nodes: list[Any]) -> set[torch.Tensor]:
    """Return the tensors that would get a gradient."""
    return {node.variable for node in nodes if hasattr(node, "variable")}
