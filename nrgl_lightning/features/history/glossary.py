"""What each history feature is, in words. `{subject}` is its entity or pair, and `{scale}` its time scale."""

OF = "this {subject}'s earlier events"
FADING = ", with weights that fade over {scale}"
KNOWN = "by the labels that were known at the time"
DEFINITIONS = {
    "gap": "The time since this {subject}'s last event, up to a cap",
    "age": "The time since this {subject}'s first event, up to a cap",
    "count": f"The number of {OF}",
    "usual count": f"The long-run rate of {OF}",
    "usual amount": f"The typical amount of {OF}, as a nearly geometric mean",
    "amount ratio": f"This amount against the typical one of {OF}",
    "amount z-score": f"The z-score of this amount among those of {OF}, on a logarithmic scale",
    "z-score": f"The z-score of this value among those of {OF}, on a logarithmic scale",
    "high amounts": f"How far the amounts of {OF} were above its usual one, added up",
    "fraud share": f"The share of frauds among {OF}, {KNOWN}, drawn towards 0",
    "risk": f"The share of frauds among {OF}, {KNOWN}, drawn towards the usual share",
    "known frauds": f"The number of frauds among {OF}, {KNOWN}",
    "known labels": f"The number of {OF} whose labels were known at the time",
    "last fraud": f"The time since this {{subject}}'s last fraud, {KNOWN}, up to a cap",
    "last normal": f"The time since this {{subject}}'s last normal event, {KNOWN}, up to a cap",
    "run of frauds": f"The time since this {{subject}}'s latest run of frauds began, {KNOWN}, up to a cap",
    "fraud amount": f"The typical amount of the frauds among {OF}, {KNOWN}",
    "new partners": f"The share of {OF} whose partner was new to it",
    "unseen partners": f"The share of {OF} whose partner had never been seen",
    "partners' activity": f"How active the partners in {OF} were then, on average",
    "partners' fraud share": f"The share of known frauds that the partners in {OF} had then, on average",
    "habit": "How often this {subject} came together, as a share of the first one's earlier events",
}


def definition_of(what: str, subject: str, scale: str | None) -> str:
    """The definition of a feature such as `count, <scale>`, with its time `scale` in words if it has one."""
    kind = "z-score" if what.startswith("z-score of ") else what.removesuffix(", <scale>")
    return (DEFINITIONS[kind] + (FADING if scale else "")).format(subject=subject, scale=scale)
