"""`--autograd`: a framework's gradient of an elementwise callable, as a callable itself."""

from collections.abc import Callable
from typing import Any

from ulpcheck.errors import UsageError


def gradient_of(call: Callable[..., Any], array: str) -> Callable[..., Any]:
    """The backward pass for an upstream gradient of 1 at every element."""
    if array not in _GRADIENTS:
        raise UsageError(
            f"--autograd needs PyTorch or JAX, and this routine takes {array} arguments; add "
            "--array torch or --array jax, or test a derivative that you wrote with --derivative"
        )
    return lambda x: _GRADIENTS[array](call, x)


def _torch(call: Callable[..., Any], x: Any) -> Any:
    import torch

    with torch.enable_grad():
        leaf = x.detach().requires_grad_()
        y = call(leaf.clone())  # An in-place routine may not change a leaf.
        if not getattr(y, "requires_grad", False):
            raise UsageError(
                "the routine's result has no gradient; keep it in PyTorch, without detach(), or "
                "leave --autograd out"
            )
        return torch.autograd.grad(y, leaf, torch.ones_like(y))[0]


def _jax(call: Callable[..., Any], x: Any) -> Any:
    import jax

    y, backward = jax.vjp(call, x)
    return backward(jax.numpy.ones_like(y))[0]


_GRADIENTS = {"torch": _torch, "jax": _jax}
