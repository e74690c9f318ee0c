import numpy as np
import pytest
import torch

from lac_core.config.schema import Settings
from lac_core.learners import gaussian
from lac_core.learners.kernels import matmul
from lac_core.learners.kernels.mlp import Mlp
from lac_core.learners.learner import Batch
from lac_core.learners.losses import LEARNERS
from lac_core.networks.layers import Relu, perceptron
from learners import reference

OBS, CPU = 5, torch.device("cpu")
BOX = np.float32([-1, 0.5]), np.float32([3, 0.75])
# The first member's ℓ rises past zero, where λ is capped and ℓ is not.
MEMBERS = [
    {"alpha3": 5.0, "lr_lambda": 0.05, "lr_beta": 0.02, "tau": 0.3, "gamma": 0.9},
    {"alpha3": 0.0, "lambda0": 0.3, "beta0": 0.2, "lr_actor": 3e-3, "target_entropy": 1.5},
]
NARROW = {"actor": (12, 9), "critic": (10, 7, 4), "batch_size": 17}
WIDE = {"actor": (128, 130), "critic": (130, 128, 4), "batch_size": 256, "critic_actions": "unit"}
EXTENDED = NARROW | {"huber": 1.2, "actor_states": "both"}


def random_batch(size, draws, generator):
    def uniform(width):
        return torch.rand(len(MEMBERS), width, size, generator=generator)

    noise = torch.randn(draws, len(MEMBERS), 2, size, generator=generator)
    obs, next_obs, action = 4 * uniform(OBS) - 2, 4 * uniform(OBS) - 2, 2 * uniform(2) - 1
    return Batch(obs, action, uniform(1), next_obs, uniform(1).round(), 5 * uniform(1), noise)


def layers(stack, network):
    return [weights[network].double() for weights in stack.weights]


def distance(ours, theirs):
    return sum((a - b).square().sum() for a, b in zip(ours, theirs, strict=True)).sqrt().item()


@pytest.mark.parametrize("shape", [NARROW, WIDE, EXTENDED], ids=["narrow", "wide", "extended"])
@pytest.mark.parametrize("horizon", [5, "inf"])
@pytest.mark.parametrize("algo", ["lac", "latc", "sac"])
def test_whole_updates_agree_with_plain_autograd(algo, horizon, shape):
    members = [Settings(algo=algo, horizon=horizon, **shape, **own) for own in MEMBERS]
    rngs = [np.random.default_rng(seed) for seed in (1, 2)]
    learner = LEARNERS[algo](members, OBS, BOX, rngs, CPU)
    copies = 1 if algo == "lac" else 2

    def networks(member):
        critics = [layers(learner.critic, member * copies + copy) for copy in range(copies)]
        return [layers(learner.actor, member), *critics]

    starts = [networks(member) for member in range(len(members))]
    plain = [
        reference.Reference(settings, actor, critics, *BOX)
        for settings, (actor, *critics) in zip(members, starts, strict=True)
    ]
    generator = torch.Generator().manual_seed(0)
    for _ in range(6):
        batch = random_batch(shape["batch_size"], learner.draws, generator)
        metrics = learner.update(batch)
        for member, other in enumerate(plain):
            fields = (field[member].T.double().squeeze(1) for field in batch[:-1])
            expected = other.update(*fields, batch.noise[:, member].mT.double())
            ours = {name: value[member].item() for name, value in metrics.items()}
            assert ours == pytest.approx(expected, rel=2e-4, abs=2e-5)

    for member, other in enumerate(plain):
        theirs = map(reference.matrices, [other.actor, *other.critics])
        for start, ours, expected in zip(starts[member], networks(member), theirs, strict=True):
            assert distance(ours, expected) < 0.01 * distance(start, expected)
        assert learner.log_beta[member].item() == pytest.approx(other.log_beta.item(), abs=1e-5)
        assert learner.log_lambda[member].item() == pytest.approx(other.ell.item(), abs=1e-5)
    if algo != "sac":
        assert learner.log_lambda[0] > 0.1 and metrics["lambda"][0] == 1


@pytest.mark.parametrize(
    ("trim", "caution"), [(None, 0.5), (np.array([0.4, -0.7]), 0)], ids=["free", "anchored"]
)
def test_whole_updates_of_lac_log_agree_with_plain_autograd(trim, caution):
    members = [Settings(algo="lac-log", caution=caution, **NARROW, **own) for own in MEMBERS]
    learner = LEARNERS["lac-log"](members, OBS, BOX, np.random.default_rng(1).spawn(2), CPU, trim)

    def networks(member):
        return layers(learner.actor, member), layers(learner.critic, member)

    starts = [networks(member) for member in range(len(members))]
    plain = [
        reference.LogReference(settings, *start, None if trim is None else torch.tensor(trim))
        for settings, start in zip(members, starts, strict=True)
    ]
    generator = torch.Generator().manual_seed(0)
    for _ in range(6):
        batch = random_batch(NARROW["batch_size"], learner.draws, generator)
        metrics = learner.update(batch)
        fields = batch.obs, batch.action, batch.finite_target, batch.next_obs, batch.terminated
        for member, other in enumerate(plain):
            expected = other.update(*(field[member].T.double().squeeze(1) for field in fields))
            ours = {name: value[member].item() for name, value in metrics.items()}
            assert ours == pytest.approx(expected, rel=2e-4, abs=2e-5)

    for member, other in enumerate(plain):
        for ours, start, expected in zip(
            networks(member), starts[member], (other.actor, other.critic), strict=True
        ):
            if trim is not None:
                # Anchoring cancels the outputs' biases, so only rounding moves them.
                ours, start, expected = ([w[:, :-1] for w in n] for n in (ours, start, expected))
            assert distance(ours, expected) < 0.01 * distance(start, expected)


# Adam hides a gradient that is wrong by a factor, so gradients are compared directly too.
@pytest.mark.parametrize(("sizes", "samples"), [((7, 5, 3), 4), ((7, 128, 140, 3), 256)])
@pytest.mark.parametrize("relu_output", [False, True])
@pytest.mark.parametrize("onednn", [False, torch.backends.mkldnn.is_available()])
def test_the_written_backward_pass_gives_autograds_gradients(
    sizes, samples, relu_output, onednn, monkeypatch
):
    monkeypatch.setattr(matmul, "blas_wastes_avx512", lambda: onednn)
    architecture = perceptron(sizes, Relu()) + ((Relu(),) if relu_output else ())
    stack, generator = Mlp(architecture, 1, CPU, copies=2), torch.Generator()
    stack.initialise(0, np.random.default_rng(3))
    obs, action = torch.randn(1, 7, samples, generator=generator).split([5, 2], 1)
    pull = torch.randn(2, 3, samples, generator=generator)
    stack(obs, action, train=True).backward(pull)
    action = action.clone().requires_grad_()
    stack(obs, action).backward(pull)

    inputs = torch.cat([obs, action], 1)[0].T.detach().double().requires_grad_()
    for copy in range(2):
        net = reference.network(layers(stack, copy), relu_output)
        net(inputs).backward(pull[copy].T.double())
        expected = reference.matrices(net, lambda parameter: parameter.grad)
        for ours, theirs in zip(stack.weight_grads, expected, strict=True):
            torch.testing.assert_close(ours[copy].double(), theirs, rtol=1e-4, atol=1e-4)
    torch.testing.assert_close(action.grad[0].T.double(), inputs.grad[:, 5:], rtol=1e-4, atol=1e-5)


def test_the_squashed_gaussian_is_right_when_saturated_or_clamped():
    heads = torch.tensor([[[0.3, 40.0, -40.0, 0.1, 0.1], [-1.0, 0.0, 1.0, 5.0, -3.0]]])
    noise = torch.tensor([[[0.5, -1.0, 2.0, 0.1, -1.5]]])
    ours, theirs = heads.clone().requires_grad_(), heads[0].T.double().requires_grad_()
    action, log_pi = gaussian.sample(ours, noise)
    expected_action, expected_log_pi = reference.sample(lambda x: x, theirs, noise[0].T.double())
    (3 * action.sum() + log_pi.sum()).backward()
    (3 * expected_action.sum() + expected_log_pi.sum()).backward()
    torch.testing.assert_close(log_pi[0, 0], expected_log_pi.float())
    torch.testing.assert_close(ours.grad[0].T, theirs.grad.float())


def test_weights_start_uniform_within_one_over_root_fan_in():
    stack = Mlp(perceptron((100, 400, 50), Relu()), 1, CPU)
    stack.initialise(0, np.random.default_rng(0))
    for weights, fan_in in zip(stack.weights, (100, 400), strict=True):
        assert weights.abs().max() == pytest.approx(fan_in**-0.5, rel=1e-3)
        assert weights.std() == pytest.approx((3 * fan_in) ** -0.5, rel=0.02)
