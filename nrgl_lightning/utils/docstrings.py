"""The options that a class documents."""

import docstring_parser


def documented_arguments(kind: type) -> dict[str, str]:
    """Each argument's description, from the docstrings of the class, its constructor and its bases."""
    described: dict[str, str] = {}
    for base in kind.__mro__:
        if base.__module__.partition(".")[0] != __name__.partition(".")[0]:
            continue
        for text in (base.__doc__, getattr(vars(base).get("__init__"), "__doc__", None)):
            for argument in docstring_parser.parse(text or "", docstring_parser.Style.GOOGLE).params:
                described.setdefault(argument.arg_name, " ".join((argument.description or "").split()))
    return described
