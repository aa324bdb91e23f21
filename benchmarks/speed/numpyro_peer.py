"""The quickest script that we could write in NumPyro for each of three models.

    python numpyro_peer.py MODEL TIDY.csv OUT.npz SEED

It stands alone, and needs only NumPyro, SciPy and pandas. Like trials are merged into counts in an
array of people by trials, and only the learner loops. Latents are centred, but for those of the
noise, which hardly differs between people and would then not converge.
"""

import sys
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
from numpyro.diagnostics import summary
from numpyro.infer import MCMC, NUTS, init_to_median

NODES, MARGIN, STEP = 24, 0.01, 0.001


def latent(
    name: str, centre: float, people: int, spread: float = 1, centred: bool = True, width: float = 1
) -> Any:
    mu = numpyro.sample(f"{name}_mu", dist.Normal(centre, width))
    sigma = numpyro.sample(f"{name}_sigma", dist.HalfNormal(spread))
    if not centred:
        return mu + sigma * numpyro.sample(name, dist.Normal().expand([people]))[:, None]
    return numpyro.sample(name, dist.Normal(mu, sigma).expand([people]))[:, None]


def rate(name: str) -> Any:
    return jax.nn.sigmoid(numpyro.sample(name, dist.Normal(-3.5)))


def maxmin(table: pd.DataFrame) -> Callable[[], None]:
    """Choices between a lottery and a sure amount."""
    counts = table.groupby(["subject", "p_low", "p_high", "prize", "ref_prize"])["choice"]
    wide = counts.agg(["sum", "count"]).unstack([1, 2, 3, 4], fill_value=0)
    taken, refused = wide["sum"].to_numpy(float), (wide["count"] - wide["sum"]).to_numpy(float)
    low, high, prize, sure = wide["sum"].columns.to_frame().to_numpy().T
    log_prize, log_sure = (np.log(x / np.maximum(prize, sure)) for x in (prize, sure))

    def model() -> None:
        aversion = jnp.tanh(latent("aversion", 0, len(wide)))
        rho = 3 * jax.nn.sigmoid(latent("rho", -1, len(wide)))
        sensitivity = 100 * jax.nn.sigmoid(latent("sensitivity", -2, len(wide)))
        lapse, m = rate("lapse"), (low + high) / 2 - aversion * (high - low) / 2
        lead = m * jnp.exp(rho * log_prize) - jnp.exp(rho * log_sure)
        p = lapse / 2 + (1 - lapse) * jax.nn.sigmoid(sensitivity * lead)
        numpyro.factor("choices", (taken * jnp.log(p) + refused * jnp.log1p(-p)).sum())

    return model


def reu(table: pd.DataFrame) -> Callable[[], None]:
    """Matching probabilities in tenths of a percent, with a belief about each urn."""
    subject, people = pd.factorize(table["subject"], sort=True)
    urn, urns = pd.factorize(table["urn"], sort=True)
    side = urn + len(urns) * (table["bet_on"] != "blue").to_numpy()
    masks, mask = np.unique(table[["p_low", "p_high"]], axis=0, return_inverse=True)
    low, high = masks.clip(MARGIN, 1 - MARGIN).T[..., None]
    position, weight = np.polynomial.legendre.leggauss(NODES)
    ends = np.log(low / (1 - low)), np.log(high / (1 - high))
    p = 1 / (1 + np.exp(-ends[0] - (ends[1] - ends[0]) * (1 + position) / 2))
    answer = table["matching_p"].to_numpy()
    below = np.where(answer < STEP / 2, -1e3, answer - STEP / 2)
    above = np.where(answer > 1 - STEP / 2, 1e3, answer + STEP / 2)
    width, is_half = above.clip(0, 1) - below.clip(0, 1), np.isclose(answer, 0.5)

    def model() -> None:
        phi = 1 - 2 * jnp.sinh(2 * latent("phi", 0, len(people)))
        noise = 0.01 + jnp.exp(latent("noise", np.log(0.08), len(people), 0.5, False))[subject, 0]
        mean = jax.nn.sigmoid(numpyro.sample("belief_mean", dist.Normal().expand([len(urns)])))
        size = numpyro.sample("belief_size", dist.Normal(np.log(4)).expand([len(urns)]))
        a, b = (jnp.exp(size) * share for share in (mean, 1 - mean))
        a, b = jnp.r_[a, b][:, None, None], jnp.r_[b, a][:, None, None]
        belief = jax.nn.softmax(a * np.log(p) + b * np.log1p(-p) + np.log(weight))
        means = jnp.einsum("smn,pmn->mps", belief, jnp.exp(phi[..., None] * np.log(p)))
        m = jnp.exp(jnp.log(means[mask, subject, side]) / phi[subject, 0])
        inside = jax.lax.erf((above - m) / noise / 2**0.5) - jax.lax.erf(
            (below - m) / noise / 2**0.5
        )
        slip, half = rate("slip"), rate("fifty_fifty")
        chance = (1 - half) * ((1 - slip) * inside / 2 + slip * width) + half * is_half
        numpyro.factor("answers", jnp.log(chance).sum())

    return model


def learner(table: pd.DataFrame) -> Callable[[], None]:
    """A delta rule for two arms, which scans over trials with all blocks side by side."""
    people, blocks = table["subject"].nunique(), table["block"].nunique()
    took, one, other = (
        table[name].to_numpy(float).reshape(people, blocks, -1).transpose(2, 0, 1)
        for name in ("choice", "reward_1", "reward_0")
    )
    cap = table["cap"].iloc[0]

    def model() -> None:
        learning = jax.nn.sigmoid(latent("rate", 0, people))
        sensitivity = cap * jax.nn.sigmoid(latent("sensitivity", -2, people, width=1.5))

        def step(q: Any, trial: Any) -> Any:
            q1, q0 = q
            chose, paid_1, paid_0 = trial
            moved = (
                q1 + learning * chose * (paid_1 - q1),
                q0 + learning * (1 - chose) * (paid_0 - q0),
            )
            return moved, q1 - q0

        start = jnp.full((people, blocks), 0.5)
        lead, lapse = jax.lax.scan(step, (start, start), (took, one, other))[1], rate("lapse")
        p = jax.nn.sigmoid(sensitivity * lead * (2 * took - 1))
        numpyro.factor("choices", jnp.log(lapse / 2 + (1 - lapse) * p).sum())

    return model


if __name__ == "__main__":
    name, data, out, seed = sys.argv[1:]
    numpyro.enable_x64()
    numpyro.set_host_device_count(4)
    model = {"maxmin": maxmin, "reu": reu, "learner": learner}[name](
        pd.read_csv(data, dtype={"subject": str})
    )
    kernel = NUTS(model, init_strategy=init_to_median)
    run = MCMC(kernel, num_warmup=500, num_samples=1000, num_chains=4, progress_bar=False)
    run.run(jax.random.key(int(seed)))
    draws = run.get_samples(group_by_chain=True)
    print("Largest R-hat:", max(row["r_hat"].max() for row in summary(draws).values()))
    np.savez(out, diverging=run.get_extra_fields()["diverging"], **draws)
