"""Noise for PyTorch that depends on neither batch size, precision nor device. docs/diffusion.md is the guide."""

# _randn is the plain function, and _block is the block. There, _mode hands each of PyTorch's random operators to
# _operators, which reads its arguments and asks _draws for the values, from the seeds of _source. _rng_state and
# _torchsde follow the randomness that passes through no operator.
from ._block import noise
from ._randn import randn, randn_like

__all__ = ["noise", "randn", "randn_like"]
