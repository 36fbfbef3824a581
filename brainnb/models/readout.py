"""Asking a layer which phone it hears."""

from collections.abc import Callable

import numpy as np
import torch
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from .seam import AnyModel, as_model


def phone_readout(
    model: AnyModel, layer: str, responses: np.ndarray, labels: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    """A function from a layer's responses to the phones that they suggest.

    A feed-forward recogniser uses its own later layers. For any other model, a linear discriminant
    is fitted to ``responses`` and ``labels``, so judge it on other instances.

    Parameters
    ----------
    model : Model
    layer : str
        One of its hidden layers.
    responses : ndarray, shape (instance, node)
    labels : ndarray of str, shape (instance,)

    Returns
    -------
    callable
        From responses, instance x node, to a phone for each instance; never silence.
    """
    network = as_model(model).recogniser
    if network is None or network.stack.stride:
        discriminant = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.01)
        return discriminant.fit(responses, labels).predict
    owners = torch.nn.functional.one_hot(torch.from_numpy(network.tying.output_phones)).float()
    spoken = np.array(network.tying.phones[1:])  # the first is silence

    @torch.no_grad()
    def guess(values: np.ndarray) -> np.ndarray:
        logits = network.stack.logits_from(layer, torch.from_numpy(values).to(network.device))
        by_phone = logits.softmax(dim=1).cpu() @ owners
        return spoken[by_phone[:, 1:].argmax(dim=1).numpy()]

    return guess
