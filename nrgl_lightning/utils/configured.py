"""Parts of a model that a config or a checkpoint can name and rebuild."""

import inspect
from typing import Any, Self

from nrgl_lightning.utils.classes import class_path, import_class
from nrgl_lightning.utils.values import plain


class Configured:
    """An object that remembers the arguments of its constructor, which are plain values."""

    arguments: dict[str, Any]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        made = super().__new__(cls)
        bound = inspect.signature(cls.__init__).bind_partial(made, *args, **kwargs)
        bound.apply_defaults()
        named = {name: value for name, value in bound.arguments.items() if _is_named(bound.signature, name)}
        made.__dict__["arguments"] = {**bound.kwargs, **dict(list(named.items())[1:])}
        return made

    def describe(self) -> dict[str, Any]:
        """The class and its arguments, as a config file would give them."""
        return {"class_path": class_path(type(self)), "init_args": plain(self.arguments)}

    @classmethod
    def rebuild(cls, description: dict[str, Any]) -> Self:
        """The inverse of `describe`."""
        return import_class(description["class_path"], cls)(**description.get("init_args", {}))


def _is_named(signature: inspect.Signature, name: str) -> bool:
    return signature.parameters[name].kind not in (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
