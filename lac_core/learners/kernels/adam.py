"""Adam with PyTorch's defaults, on flat parameters whose members have their own rates."""

import torch
from torch import Tensor


class Adam:
    """Steps `params` [member, n] along `grads`. `rates` broadcasts against them."""

    def __init__(self, params: Tensor, grads: Tensor, rates: Tensor) -> None:
        self.params, self.grads, self.rates = params, grads, rates
        self.mean, self.square = torch.zeros_like(params), torch.zeros_like(params)
        self.count = params.new_zeros(())
        self._direction = torch.zeros_like(params)

    def step(self) -> None:
        # The fused kernel takes one rate for all, so it moves zeros at rate 1 to give a direction.
        torch._fused_adam_(
            [self._direction.zero_()],
            [self.grads],
            [self.mean],
            [self.square],
            [],
            [self.count.add_(1)],
            lr=1.0,
            beta1=0.9,
            beta2=0.999,
            weight_decay=0.0,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )
        self.params.addcmul_(self._direction, self.rates)
