"""One seed's successive calls, in the form of the generator that a pipeline is given."""

import math
import operator
import struct
from collections.abc import MutableMapping
from typing import Any, NamedTuple, NoReturn

import torch

from .. import _core
from .._generator import Generator, fresh_seed
from .._interop import Memory

# A state is PyTorch's own, then isorand.Generator's, then these: the seed, the next substream and a mark.
_STATE_END = struct.Struct("<QQ8s")
_STATE_MARK = b"isorand1"


class Place(NamedTuple):
    """Where a source stands."""

    stream: bytes
    seed: int
    substream: int


class Source(torch.Generator):  # type: ignore[misc]
    """In v1, call k reads substream `first_substream + k`. Other profiles move as their library does.

    Outside its block it is an ordinary generator of PyTorch's, with the same seed.
    """

    def __new__(cls, device: Any, *arguments: Any) -> Any:
        return super().__new__(cls, device)

    def __init__(
        self, device: Any, family: MutableMapping[int, "Source"], seed: Any, substream: Any, profile: str, card: Any
    ) -> None:
        self.first_substream, self.profile, self.card = operator.index(substream), profile.lower(), card
        self.row = 0  # in v1, it may stand for this row of a larger batch
        self.manual_seed(seed)
        # An operator is handed a new Python object for its generator, so a block knows its own by this address.
        self._family = family
        family[self._cdata] = self

    def __repr__(self) -> str:
        return f"<generator of an isorand noise block: seed {self.initial_seed()}, profile {self.profile}>"

    def draw(self, op: str, out: Memory, **parameters: Any) -> None:
        function = getattr(_core, op)
        if self.profile != "v1":
            self._stream._draw(function, None, out, **parameters)
            return
        if self.row and op != "permutation":
            parameters["offset"] = self.row * math.prod(out.shape)
        function(out=out, seed=self.initial_seed(), substream=self.substream, **parameters)
        self.substream += 1

    @property
    def place(self) -> Place:
        return Place(self._stream.__getstate__()[0], self.initial_seed(), self.substream)

    def return_to(self, place: Place) -> None:
        stream = Generator.__new__(Generator)
        stream.__setstate__((place.stream, place.seed, None))
        if stream.profile != self.profile:
            raise ValueError(f"the state is of profile {stream.profile}, and this generator is of {self.profile}")
        self._stream, self.substream = stream, place.substream
        if place.seed != self.initial_seed():
            super().manual_seed(place.seed)

    def manual_seed(self, seed: Any) -> "Source":
        self._stream = Generator(
            _core.seed_bits(seed), substream=self.first_substream, profile=self.profile, card=self.card
        )
        self.substream = self.first_substream
        super().manual_seed(self._stream.seed)
        return self

    def seed(self) -> int:
        return int(self.manual_seed(fresh_seed()).initial_seed())

    def get_state(self) -> torch.Tensor:
        stream, seed, substream = self.place
        state = super().get_state().numpy().tobytes() + stream + _STATE_END.pack(seed, substream, _STATE_MARK)
        return torch.frombuffer(bytearray(state), dtype=torch.uint8)

    def set_state(self, new_state: torch.Tensor) -> "Source":
        state, own_length = new_state.numpy().tobytes(), super().get_state().numel()
        if not state.endswith(_STATE_MARK) or len(state) != own_length + len(self.place.stream) + _STATE_END.size:
            raise ValueError(
                "the state is not from get_state() of a noise block's generator on this kind of device; "
                "to start from a seed, call manual_seed()"
            )
        seed, substream, _ = _STATE_END.unpack(state[-_STATE_END.size :])
        self.return_to(Place(state[own_length : -_STATE_END.size], seed, substream))
        super().set_state(new_state[:own_length].clone())
        return self

    def clone_state(self) -> "Source":
        """A generator that goes on from here by itself, in the same block."""
        clone = Source(self.device, self._family, 0, self.first_substream, self.profile, self.card)
        clone.row = self.row
        return clone.set_state(self.get_state())

    def __copy__(self) -> "Source":
        return self.clone_state()

    def __deepcopy__(self, memo: Any) -> "Source":
        return self.clone_state()

    def _refuse(self, *arguments: Any) -> NoReturn:
        raise NotImplementedError("a noise block's generator is saved and moved by get_state() and set_state() only")

    get_offset = set_offset = graphsafe_get_state = graphsafe_set_state = __reduce__ = _refuse
