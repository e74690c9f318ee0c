"""The discrete-time linear-quadratic regulator of x⁺ = A x + B u."""

import numpy as np
from scipy.linalg import solve_discrete_are

from lac_core.networks.layers import Floats
from lac_envs.conventions import Float64


def riccati(a: Floats, b: Floats, weights: Floats, extra: Floats) -> tuple[Float64, Float64] | None:
    """P and K, such that u = −K x costs xᵀ P x from x on. None if no feedback stabilises it.

    A step costs zᵀ `weights` z, where z joins x and u, plus `extra` · u².
    """
    n = len(a)
    q, cross, r = weights[:n, :n], weights[:n, n:], weights[n:, n:] + np.diag(extra)
    try:
        p = solve_discrete_are(a, b, q, r, s=cross)
        k = np.linalg.solve(r + b.T @ p @ b, b.T @ p @ a + cross.T)
    except ValueError:
        return None
    return (p, k) if np.linalg.eigvalsh(p).min() > -1e-9 * np.abs(p).max() else None
