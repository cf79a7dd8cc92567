"""A moving average of a network's weights, which predicts better than the last step's."""

import copy

import torch
from torch import nn

# The average looks back over about this share of the steps so far, and no further than the limit.
WINDOW_SHARE = 0.15
WINDOW_LIMIT = 2000


class WeightAverage:
    def __init__(self, network: nn.Module) -> None:
        self.network = copy.deepcopy(network).eval()
        self.steps = 0
        for module in self.network.modules():
            if isinstance(module, nn.LSTM):
                module.flatten_parameters()  # cuDNN wants one block, which copying splits

    @torch.no_grad()
    def add(self, network: nn.Module) -> None:
        self.steps += 1
        rate = 1 / min(1 + WINDOW_SHARE * self.steps, WINDOW_LIMIT)
        for average, weights in zip(self.network.parameters(), network.parameters(), strict=True):
            average.lerp_(weights, rate)
        for copied, buffer in zip(self.network.buffers(), network.buffers(), strict=True):
            copied.copy_(buffer)
