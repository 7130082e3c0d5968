"""The keys that a `link_by` column has had, by which a key in a new spelling is noticed."""

import struct
from collections.abc import Callable, Collection, Iterable
from functools import lru_cache
from hashlib import blake2b

from nrgl_lightning.changes.keys import PREFIX_SAMPLE, KnownKeys, bare, common_prefix, shape
from nrgl_lightning.features.history.settings import Settings
from nrgl_lightning.serving.store.shelf import Shelf

_COUNTS = struct.Struct("<qq")
_APART = b"\0"  # no key holds it


class Spellings:
    """One column's keys on a shelf. Those that differ only in their spelling are kept together, the first one first."""

    def __init__(self, shelf: Shelf, settings: Settings, name: str) -> None:
        self._shelf = shelf
        self._name = (settings.parties[0] if settings.parties and name in settings.parties else name).encode()

    def like(self, common: bytes) -> list[bytes]:
        """The keys that have this `bare` form."""
        return self._listed(b"key" + common)

    @property
    def sample(self) -> list[bytes]:
        """The first keys."""
        return self._listed(b"sample")

    @property
    def counts(self) -> tuple[int, int]:
        """Of the keys, and of their bare forms."""
        return _COUNTS.unpack(self._shelf.get(self._place(b"counts")) or _COUNTS.pack(0, 0))

    def add(self, keys: Iterable[bytes]) -> None:
        new = []
        forms = 0
        for key in keys:
            if key not in (known := self.like(bare(key))):
                self._shelf.put(self._place(b"key" + bare(key)), _APART.join([*known, key]))
                new.append(key)
                forms += not known
        if new:
            count, num_forms = self.counts
            self._shelf.put(self._place(b"counts"), _COUNTS.pack(count + len(new), num_forms + forms))
            if count < PREFIX_SAMPLE:
                self._shelf.put(self._place(b"sample"), _APART.join([*self.sample, *new][:PREFIX_SAMPLE]))

    def _listed(self, what: bytes) -> list[bytes]:
        content = self._shelf.get(self._place(what))
        return content.split(_APART) if content else []

    def _place(self, what: bytes) -> int:
        return int.from_bytes(blake2b(self._name + _APART + what, digest_size=8).digest()) % 2**63 - 2**63


class StoredKeys(KnownKeys):
    """`KnownKeys` that are looked up in `spellings()`. Without the `shapes` of training, its first keys give them."""

    def __init__(self, name: str, spellings: Callable[[], Spellings], shapes: Collection[str]) -> None:
        super().__init__(name, shapes or set(map(shape, spellings().sample)))
        self._spellings = spellings
        self._prefix_of = lru_cache(maxsize=1)(lambda count: common_prefix(spellings().sample))

    def has(self, key: bytes) -> bool:
        return key in self._spellings().like(bare(key))

    def first_like(self, common: bytes) -> bytes | None:
        return next(iter(self._spellings().like(common)), None)

    def usual_prefix(self) -> bytes:
        return self._prefix_of(min(self.counts()[0], PREFIX_SAMPLE))

    def counts(self) -> tuple[int, int]:
        return self._spellings().counts
