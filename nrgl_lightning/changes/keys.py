"""Keys that are spelled in a new way, so that one entity would count as two.

A new key is no fault in itself. It is one if it has a twin: a known key that differs only in leading zeros, letter
case or a prefix. One twin is enough if training had no key of that shape. Otherwise it takes many.
"""

from collections.abc import Collection, Iterable
from itertools import islice, takewhile

from nrgl_lightning.changes.placeholders import is_placeholder
from nrgl_lightning.data.text import quote
from nrgl_lightning.errors import InputError

MANY_KEYS = 10  # This many keys do not match by chance.
PREFIX_SAMPLE = 1000  # This many keys are enough to show the prefix that most have.
# If a larger share of the known keys differ only in case or zeros, those tell entities apart, as in base 62.
FEW_TWINS = 0.1
REMEDY = "Write the column in one way everywhere, and keep it as text."


def shape(key: bytes) -> str:
    """The length of a key of digits and whether it starts with 0, or else the key's letter case.

    Example:
        >>> shape(b"007"), shape(b"42"), shape(b"m42"), shape(b"Ann")
        ('099', '99', 'lower', 'mixed')
    """
    if key.isdigit():
        return ("0" if key.startswith(b"0") else "9").ljust(len(key), "9")
    return "lower" if key.islower() else "upper" if key.isupper() else "mixed"


class KnownKeys:
    """Finds the twins of keys in one `link_by` column. A subclass says where the known keys are.

    Args:
        name: The column.
        shapes: The shapes of training's keys, or none if they are unknown.
    """

    def __init__(self, name: str, shapes: Collection[str]) -> None:
        self.name = name
        self.shapes = frozenset(shapes)

    def has(self, key: bytes) -> bool:
        raise NotImplementedError

    def first_like(self, common: bytes) -> bytes | None:
        """The first known key with this `bare` form."""
        raise NotImplementedError

    def usual_prefix(self) -> bytes:
        """The `common_prefix` of the known keys."""
        raise NotImplementedError

    def counts(self) -> tuple[int, int]:
        """Of the known keys, and of their bare forms."""
        raise NotImplementedError

    def check_key(self, origin: str, key: bytes) -> None:
        """Refuse a new key that has a twin, if training had no key of the shape of one of the two."""
        if not self.shapes or self.has(key):
            return
        twin = self._twin(key)
        if twin != key and not {shape(key), shape(twin)} <= self.shapes:
            raise self._split(origin, key, twin)

    def check_table(self, origin: str, keys: Collection[bytes]) -> list[str]:
        """Check the different keys of many rows. Returns a line if they seem to have gained a prefix.

        That is no refusal, since the keys of a new source of entities can look just the same.

        Raises:
            InputError: Many keys have twins, and fewer are still spelled like those twins.
        """
        twins = {key: twin for key in keys if (twin := self._twin(key)) != key}
        count, forms = self.counts()
        if len(twins) >= MANY_KEYS and forms >= (1 - FEW_TWINS) * count:
            shapes = set(map(shape, twins.values()))
            if len(twins) > sum(key not in twins and shape(key) in shapes and self.has(key) for key in keys):
                raise self._split(origin, *min(twins.items()))
        prefix = common_prefix(keys)
        longer = [key for key in keys if key.startswith(prefix) and self.has(key[len(prefix) :])] if prefix else []
        if len(longer) < max(MANY_KEYS, len(keys) / 2):
            return []
        return [
            f"{origin}, column {quote(self.name)}: most keys are earlier keys with {_show(prefix)} in front, such as "
            f"{_show(min(longer))}, and count as new entities. If they are the same ones, remove that prefix."
        ]

    def _twin(self, key: bytes) -> bytes:
        """The first known key that differs from `key` only in its spelling, or else `key`."""
        twin = self.first_like(bare(key)) or self.first_like(bare(self.usual_prefix() + key)) or key
        return key if twin == key or is_placeholder(key) else twin

    def _split(self, origin: str, key: bytes, twin: bytes) -> InputError:
        return InputError(
            f"{origin}, column {quote(self.name)}: {_show(key)} is {_show(twin)} in other rows, so one entity would "
            f"count as two. It has {how_changed(key, twin)}. {REMEDY}"
        )


class ListedKeys(KnownKeys):
    """`KnownKeys` that are those of a dict. More may be added to it at any time."""

    def __init__(self, name: str, keys: dict[bytes, int], shapes: Collection[str]) -> None:
        super().__init__(name, shapes)
        self.keys = keys
        self._by_bare: dict[bytes, bytes] = {}
        self._indexed = 0
        self._prefix = b""

    def has(self, key: bytes) -> bool:
        return key in self.keys

    def first_like(self, common: bytes) -> bytes | None:
        return self._index().get(common)

    def usual_prefix(self) -> bytes:
        self._index()
        return self._prefix

    def counts(self) -> tuple[int, int]:
        return len(self.keys), len(self._index())

    def _index(self) -> dict[bytes, bytes]:
        """The first key of each bare form, with the keys that have been added since the last call."""
        if self._indexed < len(self.keys):
            for key in list(islice(reversed(self.keys), len(self.keys) - self._indexed))[::-1]:
                self._by_bare.setdefault(bare(key), key)
            if self._indexed < PREFIX_SAMPLE:
                self._prefix = common_prefix(self.keys)
            self._indexed = len(self.keys)
        return self._by_bare


def check_shapes(
    origin: str, name: str, keys: Iterable[bytes], all_keys: Iterable[bytes], usual: set[str]
) -> list[str]:
    """Check the `keys` whose shapes are not `usual`. Returns a line if many were respelled, but split no entity.

    Raises:
        InputError: Such a key has a twin of a usual shape among `all_keys`.
    """
    odd = [key for key in keys if shape(key) not in usual]
    if not odd:
        return []
    known = ListedKeys(name, {key: 0 for key in all_keys if shape(key) in usual}, usual)
    widths = sorted(len(each) for each in usual if each.isdigit())
    respelled = {}
    for key in odd:
        known.check_key(origin, key)
        forms = [bare(key).zfill(width) for width in widths] if key.isdigit() else [key.lower(), key.upper()]
        if fitting := [form for form in forms if shape(form) in usual]:
            respelled[key] = fitting[0]
    if len(respelled) < MANY_KEYS:
        return []
    key = max(respelled)
    return [
        f"{origin}, column {quote(name)}: {len(respelled):,} keys are not written as in training. {_show(key)} seems "
        f"to have {how_changed(key, respelled[key])}. Rows that keep the old spelling would not match them. {REMEDY}"
    ]


def bare(key: bytes) -> bytes:
    """What twins have in common."""
    return key.lstrip(b"0") if key.isdigit() else key.lower()


def common_prefix(keys: Iterable[bytes]) -> bytes:
    """The text that most keys start with, without final digits."""
    sample = sorted(islice(keys, PREFIX_SAMPLE))
    margin = len(sample) // 10
    low, high = (sample[margin], sample[-1 - margin]) if sample else (b"", b"")
    shared = takewhile(lambda pair: pair[0] == pair[1], zip(low, high, strict=False))
    return bytes(letter for letter, _ in shared).rstrip(b"0123456789")


def how_changed(key: bytes, twin: bytes) -> str:
    """What has happened to a key that was once spelled as its `twin`."""
    if bare(key) != bare(twin):
        return "lost its prefix"
    if len(key) == len(twin):
        return "changed its letter case"
    return "lost its leading zeros, as when it is read as a number" if len(key) < len(twin) else "gained leading zeros"


def _show(key: bytes) -> str:
    return quote(key.decode(errors="replace"))
