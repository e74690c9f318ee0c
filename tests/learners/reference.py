"""The algorithms as the equations state them: one run, plain autograd, double precision."""

import copy
import math

import torch
from torch import nn
from torch.distributions import Normal
from torch.nn.functional import huber_loss, silu


def network(layers, relu_output=False):
    modules = []
    for layer in layers:
        linear = nn.Linear(layer.shape[1] - 1, layer.shape[0], dtype=torch.float64)
        linear.load_state_dict({"weight": layer[:, :-1], "bias": layer[:, -1]})
        modules += [linear, nn.ReLU()]
    return nn.Sequential(*(modules if relu_output else modules[:-1]))


def matrices(net, of=lambda parameter: parameter):
    """Each layer's weights, or their gradients, with the bias as a last column."""
    return [torch.cat([of(layer.weight), of(layer.bias)[:, None]], 1) for layer in net[::2]]


def sample(actor, obs, noise):
    mu, log_sigma = actor(obs).chunk(2, 1)
    sigma = log_sigma.clamp(-20, 2).exp()
    u = mu + sigma * noise
    # 1 − tanh²u = 1 ÷ cosh²u
    return u.tanh(), (Normal(mu, sigma).log_prob(u) + 2 * u.cosh().log()).sum(1)


class Reference:
    def __init__(self, settings, actor, critics, low, high):
        self.settings, self.is_sac = settings, settings.algo == "sac"
        self.low, self.high = torch.tensor(low).double(), torch.tensor(high).double()
        self.actor = network(actor)
        self.critics = nn.ModuleList(network(layers, not self.is_sac) for layers in critics)
        self.target_actor, self.target_critics = copy.deepcopy((self.actor, self.critics))
        self.log_beta = nn.Parameter(torch.tensor(math.log(settings.beta0)).double())
        self.ell = nn.Parameter(torch.tensor(math.log(settings.lambda0)).double())
        self.adam = {
            "critic": torch.optim.Adam(self.critics.parameters(), settings.lr_critic),
            "actor": torch.optim.Adam(self.actor.parameters(), settings.lr_actor),
            "beta": torch.optim.Adam([self.log_beta], settings.lr_beta),
            "lambda": torch.optim.Adam([self.ell], settings.lr_lambda),
        }

    def values(self, critics, obs, action):
        if self.settings.critic_actions == "env":
            action = self.low + (action + 1) / 2 * (self.high - self.low)
        outputs = torch.stack([critic(torch.cat([obs, action], 1)) for critic in critics])
        return outputs[:, :, 0] if self.is_sac else outputs.square().sum(2)

    def descend(self, name, loss):
        self.adam[name].zero_grad()
        loss.backward(inputs=self.adam[name].param_groups[0]["params"])
        self.adam[name].step()

    def update(self, obs, action, cost, next_obs, terminated, finite_target, noise):
        settings, beta = self.settings, self.log_beta.exp().item()
        y = finite_target
        if settings.horizon == "inf":
            with torch.no_grad():
                actor = self.actor if self.is_sac else self.target_actor
                next_action, log_pi = sample(actor, next_obs, noise[-1])
                future = self.values(self.target_critics, next_obs, next_action).amax(0)
                if self.is_sac:
                    future = future + beta * log_pi
                y = cost + settings.gamma * (1 - terminated) * future
        fitted = self.values(self.critics, obs, action)
        errors = 0.5 * (fitted - y).square().mean(1)
        losses = errors
        if settings.huber != "none":
            deltas = settings.huber * (fitted - y).abs().mean(1)
            losses = [huber_loss(f, y, delta=d.item()) for f, d in zip(fitted, deltas, strict=True)]
        self.descend("critic", sum(losses))
        metrics = {"critic_loss": errors.mean().item(), "beta": beta}

        if self.is_sac:
            new_action, log_pi = sample(self.actor, obs, noise[0])
            loss = (self.values(self.critics, obs, new_action).amax(0) + beta * log_pi).mean()
        else:
            next_action, _ = sample(self.actor, next_obs, noise[0])
            new_action, log_pi = sample(self.actor, obs, noise[1])
            next_l = self.values(self.critics, next_obs, next_action).amax(0)
            delta = (next_l - fitted.detach().amax(0) + settings.alpha3 * cost).mean()
            multiplier = math.exp(min(self.ell.item(), 0))
            loss = multiplier * delta + beta * log_pi.mean()
            if settings.actor_states == "both":
                present_l = self.values(self.critics, obs, new_action).amax(0)
                loss = loss + multiplier * (present_l - next_l).mean() / 2
            self.descend("lambda", -self.ell * delta.detach())
            metrics |= {"lambda": multiplier, "delta": delta.item()}
        self.descend("actor", loss)
        entropy = -len(self.low) if settings.target_entropy == "auto" else settings.target_entropy
        self.descend("beta", -self.log_beta.exp() * (log_pi.detach() + entropy).mean())

        with torch.no_grad():
            for target, net in (self.target_actor, self.actor), (self.target_critics, self.critics):
                for slow, fast in zip(target.parameters(), net.parameters(), strict=True):
                    slow += settings.tau * (fast - slow)
        return metrics | {"actor_loss": loss.item(), "entropy": -log_pi.mean().item()}


class LogReference:
    """`lac-log`. Networks are lists of matrices: hidden layers, then the linear path."""

    def __init__(self, settings, actor, critic, trim):
        self.settings, self.trim = settings, trim
        self.actor, self.critic = (
            [nn.Parameter(w.clone()) for w in net] for net in (actor, critic)
        )
        self.target_critic = [w.clone() for w in critic]
        self.actor_adam = torch.optim.Adam(self.actor, settings.lr_actor)
        self.critic_adam = torch.optim.Adam(self.critic, settings.lr_critic)

    @staticmethod
    def smooth(net, x):
        *hidden, last, linear = net
        h = x
        for w in hidden:
            h = silu(h @ w[:, :-1].T + w[:, -1])
        return h @ last[:, :-1].T + last[:, -1] + x @ linear[:, :-1].T + linear[:, -1]

    def mu(self, obs):
        mu = self.smooth(self.actor, obs)
        if self.trim is None:
            return mu
        return mu - self.smooth(self.actor, 0 * obs) + self.trim.atanh()

    def lyapunov(self, critic, obs, action):
        phi = self.smooth(critic, torch.cat([obs, action], 1))
        if self.trim is not None:
            phi = phi - self.smooth(critic, torch.cat([0 * obs, self.trim.expand_as(action)], 1))
        return phi.square().sum(1)

    def update(self, obs, action, priced_cost, next_obs, terminated):
        with torch.no_grad():
            future = self.lyapunov(self.target_critic, next_obs, self.mu(next_obs).tanh())
            y = priced_cost + self.settings.gamma * (1 - terminated) * future
        fitted = self.lyapunov(self.critic, obs, action)
        critic_loss = ((fitted + 1e-3) / (y + 1e-3)).log().square().mean() / 2
        self.critic_adam.zero_grad()
        critic_loss.backward()
        self.critic_adam.step()

        mu = self.mu(obs)
        level = (self.lyapunov(self.critic, obs, mu.tanh()) + 1e-3).log()
        untried = self.settings.caution * (mu.tanh() - action).square().sum(1)
        actor_loss = (level + 1e-4 * mu.square().sum(1) + untried).mean()
        self.actor_adam.zero_grad()
        actor_loss.backward()
        self.actor_adam.step()

        with torch.no_grad():
            for slow, fast in zip(self.target_critic, self.critic, strict=True):
                slow += self.settings.tau * (fast - slow)
        return {"critic_loss": critic_loss.item(), "actor_loss": actor_loss.item()}
