"""The lines that tell a user what was loaded, and how it was split."""

from nrgl_lightning.data.graph import Graph
from nrgl_lightning.labels.labelled_graph import FIT_PARTS, LabelledGraph


def describe_graph(graph: Graph) -> list[str]:
    """Counts, and how the source was read."""
    edges = ", ".join(f"{name} {relation.num_edges:,}" for name, relation in graph.relations.items())
    return [
        f"Loaded {graph.origin}: {graph.num_nodes:,} nodes, {len(graph.columns)} features",
        f"Edges: {edges or 'none'}",
        *graph.notes,
    ]


def describe_split(data: LabelledGraph) -> list[str]:
    """Each part's size and balance, any injected noise, and what else shaped the parts."""
    lines = [f"Split ({data.split_kind}), with the share labelled anomalous:"]
    if not len(data.known):
        lines = ["With the share labelled anomalous:"]
    for name, part in data.parts.items():
        if not len(part) and not len(data.known):
            continue
        line = f"  {name:<5} {len(part):>9,} nodes  {float(part.labels.sum()) / max(len(part), 1):6.1%}"
        if part.maturity is not None and len(part):
            line += f"  about {float(part.maturity.mean()):.0%} of its reports have come"
        flips = int((part.labels != data.original_labels(name)).sum())
        if flips and data.noise_rate:
            line += f"  {flips:,} labels flipped on purpose ({data.noise_kind} noise, rate {data.noise_rate})"
        lines.append(line)
    return lines + split_notes(data)


def split_notes(data: LabelledGraph) -> list[str]:
    """Copies that were kept together, reviews, and labels that came too late to learn from."""
    lines = []
    if data.copy_groups is not None:
        copies = len(data.copy_groups) - len(data.copy_groups.unique())
        lines.append(f"{copies:,} rows are copies of another row. Each stays in that row's part and fold.")
    if data.reviews is not None:
        reviews = data.known_reviews
        differ = int((reviews.answers != data.known.labels.numpy()[reviews.nodes]).sum())
        lines.append(f"Reviews: {len(reviews):,} answers are learned from, of which {differ:,} differ from the label.")
        if others := len(data.all_reviews) - len(reviews):
            lines.append(f"{others:,} more answers are of test rows or of rows without a known label, and never train.")
    if data.training_date is not None:
        labelled = int((data.oracle_labels[data.graph.scored] >= 0).sum())
        late = labelled - sum(len(data.parts[name]) for name in (*FIT_PARTS, "test"))
        when = "when the test period begins" if len(data.parts["test"]) else "at the table's date"
        if late:
            lines.append(f"{late:,} labels are not yet known {when}, and are not learned from.")
    return lines
