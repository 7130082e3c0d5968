"""A second device on the CPU, with real values but CUDA's rules.

Its tensors cannot be mixed with the CPU's or turned into arrays, moving them copies, and a generator serves one device.
Importing this module registers the device for good, so only a process of its own may do that.
"""

from contextlib import contextmanager
from functools import wraps
from unittest.mock import patch

import torch
from lightning.pytorch.accelerators import CPUAccelerator
from lightning.pytorch.strategies import SingleDeviceStrategy
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

from tests.helpers import CPU
from tests.stand_ins import silent_lerp

_setup_privateuseone_for_python_backend("far")
torch.far.get_amp_supported_dtype = lambda: [torch.float16, torch.bfloat16]
FAR = torch.device("far", 0)
aten = torch.ops.aten
INDEXING = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)  # these take indices from the CPU
MIXED = "expected all tensors and generators to be on the same device"


class Far(torch.Tensor):
    """A tensor on the device. It holds its values in one on the CPU."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        is_dense = held.layout == torch.strided
        layout = {"strides": held.stride(), "storage_offset": held.storage_offset()} if is_dense else {}
        with torch.inference_mode(held.is_inference()):
            self = torch.Tensor._make_wrapper_subclass(cls, held.shape, dtype=held.dtype, device=FAR, **layout)
        self.held = held
        return self

    def __repr__(self):
        return f"Far({self.held})"

    def __reduce_ex__(self, protocol):
        return self.held.__reduce_ex__(protocol)

    def __deepcopy__(self, memo):
        copy = memo[id(self)] = Far(self.held.clone()).requires_grad_(self.requires_grad)
        copy._is_param = getattr(self, "_is_param", False)
        return copy

    def tolist(self):
        return self.held.tolist()

    def data_ptr(self):
        return self.held.data_ptr()

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return run(operation, args, kwargs or {})


class Generator(torch.Generator):
    """Draws as the CPU's does, so that results can be compared, and remembers which device it was made for."""

    def __new__(cls, device="cpu"):
        self = super().__new__(cls)
        self.is_far = is_far(torch.device(device))
        return self


def is_far(value):
    return isinstance(value, Far) or (isinstance(value, torch.device) and value.type == FAR.type)


def run(operation, args, kwargs):
    """Run an operation on the values that its tensors hold, unless CUDA would refuse it."""
    tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
    far = {id(tensor.held): tensor for tensor in tensors if is_far(tensor)}
    target = kwargs.get("device")
    if not far and not is_far(target):
        return operation(*args, **kwargs)
    is_copy = operation is aten.copy_.default
    indices = args[1] if operation.overloadpacket in INDEXING and is_far(args[0]) else []
    near = {id(tensor) for tensor in tensors if not is_far(tensor) and tensor.dim()} - set(map(id, indices))
    if far and near and not is_copy:
        raise RuntimeError(f"{operation}: {MIXED}")

    ends_on_cpu = target == CPU or (is_copy and not is_far(args[0]))
    args, kwargs = tree_map_only(Far, lambda tensor: tensor.held, (args, kwargs))
    result = operation(*args, **kwargs | ({"device": CPU} if target else {}))
    written = far if operation._schema.is_mutable else {}
    if ends_on_cpu:
        return result
    return tree_map_only(torch.Tensor, lambda held: written[id(held)] if id(held) in written else Far(held), result)


class Operations(TorchDispatchMode):
    """Catches the operations that make a tensor on the device from none."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        return run(operation, args, kwargs or {})


class Functions(TorchFunctionMode):
    """Handles what torch builds without its dispatcher, and turns on `Operations` wherever the device is involved."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        involved = any(map(is_far, (*args, *kwargs.values())))
        if getattr(kwargs.get("generator"), "is_far", involved) != involved:
            raise RuntimeError(f"{function.__name__}: {MIXED}")
        if function in (torch.Tensor.__deepcopy__, torch.Tensor.__reduce_ex__):
            return unwatched(function)(*args, **kwargs)
        if involved and function is torch.tensor:
            return Far(function(*args, **kwargs | {"device": CPU}))
        if involved and function is torch.sparse_csr_tensor:
            return Far(function(*(part.held for part in args[:3]), *args[3:], **kwargs))
        if involved:
            with Operations():
                return function(*args, **kwargs)
        return function(*args, **kwargs)


def unwatched(function):
    @wraps(function)
    def call(*args, **kwargs):
        with _disable_current_modes():
            return function(*args, **kwargs)

    return call


class Accelerator(CPUAccelerator):
    def setup_device(self, device):
        pass


def far_options():
    """The options of a Trainer on the device."""
    return {"strategy": SingleDeviceStrategy(FAR), "accelerator": Accelerator()}


@contextmanager
def pretending(free_bytes):
    """Let the block use the device, which has so much free memory."""
    replaced = {"Generator": Generator, "_foreach_lerp_": silent_lerp}
    replaced |= {"save": unwatched(torch.save), "load": unwatched(torch.load)}
    with (
        patch.multiple(torch, **replaced),
        patch.object(torch.far, "mem_get_info", lambda device: (free_bytes, free_bytes), create=True),
        torch.autograd.set_multithreading_enabled(False),
        Functions(),
    ):
        yield
