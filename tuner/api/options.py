"""Checks the arguments that several public functions share, and sets up their simulations."""

import contextlib
import dataclasses
import warnings
from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from tuner.errors import InputError, InputWarning
from tuner.problems.problem import ArmCount, RunCount, SampleCount
from tuner.progress import Progress, silent
from tuner.sampling.precompiling import compiling_ahead
from tuner.schema import Mistake, Real, Schema, Whole
from tuner.simulation.cluster import on_cluster
from tuner.simulation.runner import Simulator, parallel_simulator
from tuner.space import Space, load_space
from tuner.space.loading import SpaceSource
from tuner.space.promises import vacuity
from tuner.space.top_level import SamplerName, Seed, TrialCount
from tuner.views.progress import progress_bars

_Delta = Annotated[Real, Field(gt=0, le=0.5)]


class SharedOptions(Schema):
    """Checks the arguments that several public functions take, and applies them to a space.

    A space is the loaded content of a space file: the problems to simulate, and the rules to try.
    """

    trials: TrialCount | None = None
    runs: RunCount | None = None
    seed: Seed | None = None
    sampler: SamplerName | None = None
    jobs: Annotated[Whole, Field(ge=1, le=1024)] | None = None
    batch: Annotated[Whole, Field(ge=1, le=10_000_000)] = 1
    run: Annotated[Whole, Field(ge=0, lt=2**62)] = 0
    trial: Annotated[Whole, Field(ge=0)] | None = None
    accuracy: Annotated[Real, Field(ge=0.5, lt=1)] | None = None
    deltas: Annotated[list[_Delta], Field(min_length=1, max_length=20)] | None = None
    budget: SampleCount | None = None
    arms: ArmCount | None = None
    port: Annotated[Whole, Field(ge=1, le=65535)] = 8080

    @classmethod
    def of(cls, **given: object) -> "SharedOptions":
        """Return the checked arguments, or raise an `InputError` that names the first bad one."""
        try:
            return cls.read(given)
        except Mistake as mistake:
            raise InputError(f"{mistake.location[0]} {mistake.message}") from None

    def load(self, space: SpaceSource, to_certify: bool = False) -> Space:
        """Load a space, pass on its warnings, and let `trials`, `seed` and `sampler` override it.

        With `to_certify`, also warn if the problems are so easy that a certificate would mean
        nothing.
        """
        loaded = load_space(space, to_certify)
        for warning in loaded.warnings:
            warnings.warn(warning, InputWarning, stacklevel=3)
        if to_certify and (vacuous := vacuity(loaded.setting, loaded.scenarios, loaded.target)):
            warnings.warn(vacuous, InputWarning, stacklevel=3)
        overrides = self.model_dump(include={"trials", "seed", "sampler"}, exclude_none=True)
        return dataclasses.replace(loaded, **overrides)

    @contextlib.contextmanager
    def simulating(
        self, space: Space, progress: bool, dask: str | None = None
    ) -> Iterator[tuple[Simulator, Progress]]:
        """Yield an object that plays runs on the cores or the cluster, and one to report progress.

        Meanwhile a second process compiles the space's rules, unless only one core is to be used.
        """
        with (
            compiling_ahead(sorted(space.algorithms) if self.jobs != 1 else []),
            on_cluster(dask) if dask else contextlib.nullcontext(),
            parallel_simulator(space.seed, self.jobs) as simulator,
            progress_bars() if progress else contextlib.nullcontext(silent) as report,
        ):
            yield simulator, report
