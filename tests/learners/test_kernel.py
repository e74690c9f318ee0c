"""The training kernel, on every layer that it takes."""

import numpy as np
import pytest
import torch

from lac_core import UsageError
from lac_core.learners.kernels.mlp import Mlp
from lac_core.networks.evaluate import evaluate
from networks.examples import EXAMPLES, INPUTS, TRAINABLE, linear_maps

CPU, SAMPLES, ACTIONS = torch.device("cpu"), 19, 2


def drawn(seeds, *shape):
    draws = [np.random.default_rng(seed).standard_normal(shape, np.float32) for seed in seeds]
    return torch.from_numpy(2 * np.concatenate(draws))


def differentiated(name, seeds, copies=1):
    """A stack after both backward passes; its inputs, outputs, and the gradients by both."""
    stack = Mlp(TRAINABLE[name][0], len(seeds), CPU, copies=copies)
    for member, seed in enumerate(seeds):
        stack.initialise(member, np.random.default_rng(seed))
    inputs = drawn(seeds, 1, INPUTS, SAMPLES)
    obs, action = inputs.split([INPUTS - ACTIONS, ACTIONS], dim=1)
    # The second round must not see what the first left in the buffers.
    for _ in range(2):
        outputs = stack(obs, action, train=True)
        pull = drawn([seed + 100 for seed in seeds], copies, *outputs.shape[1:])
        outputs.backward(pull)
        action = action.detach().clone().requires_grad_()
        stack(obs, action).backward(pull)
        action_grad, action = action.grad, action.detach()
    return stack, inputs, outputs.detach(), action_grad, pull


@pytest.mark.parametrize("name", TRAINABLE)
def test_outputs_and_gradients_are_autograds(name):
    stack, inputs, outputs, action_grad, pull = differentiated(name, [1], copies=2)
    rows = inputs[0].T.double().requires_grad_()
    close = {"rtol": 1e-4, "atol": 1e-5, "check_dtype": False}
    for copy in range(2):
        maps = linear_maps(stack.network(copy))
        right = TRAINABLE[name][1](maps, rows)
        right.backward(pull[copy].T.double())
        torch.testing.assert_close(outputs[copy].T, right.detach(), **close)
        for grads, linear in zip(stack.weight_grads, maps, strict=True):
            assert linear.weight.grad.any()
            torch.testing.assert_close(grads[copy, :, :-1], linear.weight.grad, **close)
            torch.testing.assert_close(grads[copy, :, -1], linear.bias.grad, **close)
    torch.testing.assert_close(action_grad[0].T, rows.grad[:, -ACTIONS:], **close)


@pytest.mark.parametrize("name", TRAINABLE)
def test_a_members_bits_do_not_depend_on_its_group(name):
    seeds = [1, 2, 3, 4, 5]
    group, _, outputs, action_grad, _ = differentiated(name, seeds)
    for member, seed in enumerate(seeds):
        alone, _, own_outputs, own_action_grad, _ = differentiated(name, [seed])
        assert torch.equal(own_outputs[0], outputs[member])
        assert torch.equal(own_action_grad[0], action_grad[member])
        assert torch.equal(alone.grads[0], group.grads[member])


@pytest.mark.parametrize("name", TRAINABLE)
def test_a_stack_in_numpy_acts_as_the_kernel_with_each_members_own_target(name):
    stack, inputs, *_ = differentiated(name, [1, 2])
    for target in stack.targets:
        target[1] += 1
    rows, outputs = inputs.mT.numpy(), stack(inputs).mT.numpy()
    np.testing.assert_allclose(evaluate(stack.network(), rows), outputs, 1e-4, 1e-5)
    np.testing.assert_allclose(evaluate(stack.network(1), rows[1]), outputs[1], 1e-4, 1e-5)


def test_a_layer_with_no_rule_is_refused_by_name():
    with pytest.raises(UsageError, match="no rule for a Clip layer"):
        Mlp(EXAMPLES["clipping"][0], 1, CPU)(torch.zeros(1, INPUTS, 3))
