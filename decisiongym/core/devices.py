"""Whether this machine has a PyTorch device. Torch is loaded only for a device other than the CPU."""

from importlib.util import find_spec

from decisiongym.core.errors import InputError, require_extra


def check_device(name: str) -> None:
    """Raise an ``InputError`` unless a tensor can be made on the device, such as ``cuda:1`` or ``mps``."""
    if name == "cpu":
        return
    require_extra("train", f"device = {name!r}", "torch")
    import torch

    try:
        torch.zeros(1, device=name)
    except (RuntimeError, AssertionError, ImportError) as error:  # Each of torch's back ends fails in its own way.
        cause = str(error).partition("\n")[0].partition(". ")[0]
        raise InputError(f"device = {name!r} cannot be used on this machine ({cause}). 'cpu' always can") from None


def is_missing_device(name: object) -> bool:
    """Return whether this is the name of a PyTorch device that this machine lacks."""
    if not isinstance(name, str) or name == "cpu" or not find_spec("torch"):
        return False
    import torch

    try:
        torch.device(name)
        check_device(name)
    except RuntimeError:  # It is no name of torch's: an agent of the user's may mean anything by `device`.
        return False
    except InputError:
        return True
    return False
