"""The refusals that a service tells apart by their status."""

from nrgl_lightning.errors import InputError


class UnknownId(InputError):
    """No event has the id."""


class TakenId(InputError):
    """The id belongs to another event."""


class StorageError(InputError):
    """The state cannot be written or read, as when the disk is full. The request has changed nothing."""
