"""The options of every command that samples."""

from dataclasses import dataclass

from cyclopts import Parameter


@Parameter(name="*", group="Sampling")
@dataclass(frozen=True, kw_only=True)
class SamplingOptions:
    """How to sample.

    Parameters
    ----------
    seed
        Makes the result repeatable. By default one is chosen, printed and recorded.
    draws
        Draws kept from each chain. By default they suit the study, and a run that does not
        converge is tried again with safer settings, twice at most. Giving --draws, --tune or
        --target-accept turns that off.
    tune
        Warm-up steps of each chain.
    chains
        Number of chains.
    cores
        Chains run at once. By default, as many as the job has cores.
    target_accept
        The sampler's target acceptance rate, 0.9 by default. Higher is slower and safer.
    """

    seed: int | None = None
    draws: int | None = None
    tune: int | None = None
    chains: int = 4
    cores: int | None = None
    target_accept: float | None = None
