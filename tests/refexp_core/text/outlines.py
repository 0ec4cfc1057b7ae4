"""A graph on one line, to compare with what a test expects."""


def outline(graph, index=None):
    """`text #rank direction |or [relation> object] …`, with `_` for an empty text.

    An edge has `=` for identity, `!` if negated, `@` if an anchor and `& second`. An ordinal has
    `~` for `#` if implied, `x` before its count and `m` for the middle.
    """
    index = graph.referent if index is None else index
    node = graph.nodes[index]
    parts = [node.text or "_"]
    if ordinal := node.ordinal:
        count = f"x{ordinal.count}" * (ordinal.count > 1) + "m" * ordinal.middle
        parts.append(f"{'#~'[ordinal.implied]}{ordinal.rank}{count} {ordinal.direction}")
    if node.combine == "or":
        parts.append("|or")
    for edge in graph.edges:
        if edge.subject == index:
            relation = "=" if edge.identity else f"{edge.relation}>"
            objects = " & ".join(outline(graph, each) for each in edge.objects)
            parts.append(f"[{'!' * edge.negated}{'@' * edge.anchor}{relation} {objects}]")
    return " ".join(parts)


def cases(groups):
    """Pairs of a sentence and its outline, from text in which they take turns."""
    lines = [line.strip() for text in groups.values() for line in text.strip().splitlines()]
    return list(zip(lines[::2], lines[1::2], strict=True))
