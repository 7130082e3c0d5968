"""The lines that tell a user what was loaded, how it was split, and what the scores are."""

from collections.abc import Sequence

from nrgl_lightning.changes.profile import check_training_keys
from nrgl_lightning.data.graph import SPLIT_NAMES, Graph
from nrgl_lightning.data.splits import FEW_ANOMALIES
from nrgl_lightning.errors import option
from nrgl_lightning.labels.decision import Decision
from nrgl_lightning.labels.labelled_graph import LabelledGraph
from nrgl_lightning.labels.leaks import leak_warnings


def describe_graph(graph: Graph) -> list[str]:
    """Counts, and how the source was read."""
    edges = ", ".join(f"{name} {relation.num_edges:,}" for name, relation in graph.relations.items())
    earlier = graph.num_nodes - len(graph.scored)
    history = f" ({earlier:,} of them from the history)" if earlier else ""
    return [
        f"Loaded {graph.origin}: {graph.num_nodes:,} nodes{history}, {len(graph.columns)} features",
        *([] if graph.excerpt else [f"Edges: {edges or 'none'}"]),
        *graph.notes,
    ]


def describe_data(data: LabelledGraph) -> list[str]:
    """Lines on the graph and, if its labels are needed, on the split."""
    return describe_graph(data.source_graph) + (describe_split(data) if data.need_labels else [])


def describe_split(data: LabelledGraph) -> list[str]:
    """Each part's size and balance, any injected noise, and what else shaped the parts."""
    lines = [f"Split ({data.split_kind}), with the share labelled anomalous:"]
    if not len(data.known):
        lines = ["With the share labelled anomalous:"]
    for name, part in data.parts.items():
        if not len(part) and not len(data.known):
            continue
        line = f"  {name:<5} {len(part):>9,} nodes  {part.mean(part.labels) if len(part) else 0:6.1%}"
        if part.maturity is not None and len(part):
            line += f"  about {part.mean(part.maturity):.0%} of its reports have come {_counted_when(data, name)}"
        flips = int((part.labels != data.original_labels(name)).sum())
        if flips and data.noise_rate:
            line += f"  {flips:,} labels flipped on purpose ({data.noise_kind} noise, rate {data.noise_rate})"
        lines.append(line)
    return lines + split_notes(data)


def split_notes(data: LabelledGraph) -> list[str]:
    """Rows that were kept together, reviews, and labels that came too late to learn from."""
    lines = list(data.groups.notes)
    if data.reviews is not None:
        reviews = data.known_reviews
        differ = int((reviews.answers != data.known.labels.numpy()[reviews.nodes]).sum())
        lines.append(f"The measured model learns {len(reviews):,} reviews, of which {differ:,} differ from the label.")
        if others := len(data.dataset.reviews) - len(reviews):
            lines.append(
                f"It does not learn {others:,} answers: of test rows, or of rows or times that it must not know."
            )
    if data.training_date is not None:
        late = data.num_assigned - sum(map(len, data.parts.values()))
        if late:
            when = _counted_when(data, "train")
            lines.append(f"{late:,} labels are not yet known {when}, so the measured model does not learn them.")
    return lines


def _counted_when(data: LabelledGraph, part: str) -> str:
    is_before_test = part != "test" and data.training_date is not None and len(data.parts["test"])
    return "when the test period begins" if is_before_test else "at the table's date"


def training_warnings(data: LabelledGraph, parts: Sequence[str] = SPLIT_NAMES) -> list[str]:
    """What in the training data a user must look at."""
    keys = check_training_keys(data.source_graph, data.missing_values)
    return [*data.source_graph.warnings, *keys, *leak_warnings(data.parts["train"]), *few_anomalies(data, parts)]


def few_anomalies(data: LabelledGraph, names: Sequence[str]) -> list[str]:
    """A warning with the counts, if one of the parts with these `names` has too few anomaly labels."""
    counts = {name: int(data.parts[name].labels.sum()) for name in names if len(data.parts[name])}
    if min(counts.values()) >= FEW_ANOMALIES:
        return []
    listed = ", ".join(f"{count:,} in {name}" for name, count in counts.items())
    return [
        f"{data.graph.origin}: has few anomaly labels: {listed}. Whatever is measured or chosen on fewer than "
        f"{FEW_ANOMALIES} is mostly chance. Add labelled rows, or give that part more with {option('data.fractions')}."
    ]


def describe_scores(decision: Decision) -> str:
    """What a score is the probability of, and why."""
    if not decision.calibrates:
        return "Scores rank the rows. They are neither calibrated nor corrected for wrong labels."
    if decision.corrected_for_noise:
        return f"A score is the probability of a true anomaly, corrected for wrong labels since {decision.noise.basis}."
    return "A score is the probability that a row has the anomaly label, or will get it."
