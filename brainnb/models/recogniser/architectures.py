"""Architectures by name."""

import bisect
import functools
from collections.abc import Callable

import torch

from ... import user_code
from ...frontend import FrontEnd
from ...model_names import ARCHITECTURES, PLACEMENTS
from .feed_forward import FeedForward, feed_forward
from .own_module import Maker, OwnModule
from .recipes import find_recipe
from .stack import Architecture
from .temporal import KINDS, Temporal

_N_HIDDEN = 6
_USUAL_DEPTHS = {"tdnn": 11, "causal": 11, "recurrent": 4}


def architecture(
    name: str | Maker,
    n_outputs: int,
    width: int = 1000,
    bottleneck: int = 26,
    recipe: str = "paper",
    *,
    n_layers: int | None = None,
    bypass: bool | None = None,
    placement: str | None = None,
) -> Architecture:
    """The shape of a network, for ``train``.

    Parameters
    ----------
    name : str or callable
        "BN4" to "BN7", after the layer that is the bottleneck, or "none", for the paper's
        networks; "tdnn", "causal" or "recurrent"; or a function that makes your own module, also
        as ``file.py:function``.
    n_outputs : int
        The number of tied states.
    width : int
        The nodes in each layer before the bottleneck. Those after it get the width that keeps
        the number of parameters as it is with the bottleneck last.
    bottleneck : int
        The nodes in the bottleneck.
    recipe : str
        The paper's networks have sigmoids for "paper", and else ReLUs and a linear bottleneck.
    n_layers : int, optional
        The hidden layers, with the bottleneck. By default 6, or 11 with time delays, or 4 with
        recurrence. "BN7" keeps its bottleneck last at any depth.
    bypass : bool, optional
        Each layer adds to its input, where the two are equally wide. By default all but the
        paper's networks do.
    placement : str, optional
        Moves the bottleneck of any architecture: "BN4" to "BN7", or "none".

    Returns
    -------
    Architecture
    """
    if callable(name):
        return OwnModule(name)
    if ".py:" in name:
        return OwnModule(user_code.function(name))
    if name not in ARCHITECTURES:
        raise ValueError(f"architecture is {name!r}; it must be one of {', '.join(ARCHITECTURES)}.")
    depth = n_layers or _USUAL_DEPTHS.get(name, _N_HIDDEN)

    def shape(place: int | None, later_width: int) -> FeedForward | Temporal:
        kept = [] if place is None else [width] * place + [bottleneck]
        widths = (*kept, *[later_width] * (depth - len(kept)))
        if name in KINDS:
            return Temporal(name, widths, place, bypass is not False)
        return feed_forward(widths, find_recipe(recipe).activation, place, bool(bypass))

    def size(place: int | None, later_width: int) -> int:
        return _n_parameters(shape(place, later_width), n_outputs)

    is_last = not placement and name in ("BN7", *KINDS)
    place = depth - 1 if is_last else _bottleneck_place(placement or name, depth)
    if place == depth - 1:
        return shape(place, width)
    return shape(place, _nearest(functools.partial(size, place), size(depth - 1, width), 8 * width))


def _bottleneck_place(name: str, depth: int) -> int | None:
    if name not in PLACEMENTS:
        raise ValueError(f"placement is {name!r}; it must be one of {', '.join(PLACEMENTS)}.")
    if name == "none":
        return None
    place = int(name.removeprefix("BN")) - 2
    if place >= depth:
        raise ValueError(f"{name} needs n_layers of {place + 1} or more, not {depth}.")
    return place


def _nearest(size: Callable[[int], int], budget: int, widest: int) -> int:
    above = 1 + bisect.bisect_left(range(1, widest), budget, key=size)
    return min(max(1, above - 1), above, key=lambda width: abs(size(width) - budget))


def _n_parameters(shape: Architecture, n_outputs: int) -> int:
    with torch.device("meta"):
        stack = shape.build(front_end_for(shape).n_inputs, n_outputs)
    return sum(weight.numel() for weight in stack.parameters())


def front_end_for(shape: Architecture, context: int = 4) -> FrontEnd:
    """The input that suits an architecture.

    The paper's networks get deltas. Layers that reach through time find those for themselves.

    Parameters
    ----------
    shape : Architecture
    context : int
        Frames on either side. For "causal", all come before. Your own module gets single frames.

    Returns
    -------
    FrontEnd
    """
    if isinstance(shape, Temporal):
        return FrontEnd(n_deltas=0, context=context, is_causal=shape.kind == "causal")
    return FrontEnd(context=context) if isinstance(shape, FeedForward) else FrontEnd(40, 0, 0)
