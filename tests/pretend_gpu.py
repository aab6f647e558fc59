"""A stand-in for a GPU, which computes on the CPU and refuses what a real one refuses."""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

Tensor = torch.Tensor
MAY_MIX_DEVICES = {Tensor.__getitem__, Tensor.copy_, Tensor.data.__set__, torch._has_compatible_shallow_copy_type}


def is_on_gpu(tensor):
    return getattr(tensor.untyped_storage(), "is_on_gpu", False)


def tensors_in(values):
    return [value for value in tree_leaves(values) if isinstance(value, Tensor)]


class PretendGPU(TorchFunctionMode):
    """While it is entered, torch has one more device, such as ``mps`` or ``cuda:1``.

    As on a real GPU, its tensors do not mix with the CPU's and do not turn into arrays. As on MPS, none is float64.
    """

    def __init__(self, device="mps"):
        super().__init__()
        self.device = torch.device(device)
        self.operations = 0
        """How many calls have taken a tensor of its own."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        inputs = tensors_in((args, kwargs))
        on_gpu = any(is_on_gpu(tensor) for tensor in inputs)
        self.operations += on_gpu
        if function in (torch.device, torch._C._nn._parse_to):
            return function(*args, **kwargs)
        if function == Tensor.device.__get__ and on_gpu:
            return self.device
        if function in (Tensor.numpy, Tensor.__array__) and on_gpu:
            raise TypeError("can't convert a GPU's tensor to numpy")

        if function is Tensor.cpu and on_gpu:
            return _copy(args[0])
        if function is Tensor.to and len(args) > 1 and isinstance(args[1], str | torch.device):
            return self._moved(function(args[0], self._real(args[1]), *args[2:], **kwargs), args[1])
        if (target := kwargs.get("device")) is not None:
            return self._moved(function(*args, **kwargs | {"device": self._real(target)}), target)

        # A number on the CPU mixes with anything, and so do indices into a tensor on the GPU.
        on_cpu = any(tensor.ndim > 0 and not is_on_gpu(tensor) for tensor in inputs)
        may_mix = function in MAY_MIX_DEVICES and (function is not Tensor.__getitem__ or is_on_gpu(args[0]))
        if on_gpu and on_cpu and not may_mix:
            raise RuntimeError(f"{function.__name__}: expected all tensors to be on the same device")
        result = function(*args, **kwargs)
        if on_gpu and function is not Tensor.copy_:
            for tensor in tensors_in(result):
                self._place(tensor)
        return result

    def _real(self, device):
        return "cpu" if torch.device(device) == self.device else device

    def _moved(self, tensor, device):
        if torch.device(device) == self.device:
            return self._place(tensor if is_on_gpu(tensor) else _copy(tensor))
        return _copy(tensor) if is_on_gpu(tensor) else tensor

    def _place(self, tensor):
        if tensor.dtype == torch.float64 and self.device.type == "mps":
            raise TypeError("mps has no float64")
        tensor.untyped_storage().is_on_gpu = True
        return tensor


def _copy(tensor):
    return tensor.clone() if tensor.grad_fn else tensor.detach().clone().requires_grad_(tensor.requires_grad)
