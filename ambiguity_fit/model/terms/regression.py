"""The term of a parameter that follows a formula. linear.py describes its variables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from ambiguity_fit.declarations import Truth
from ambiguity_fit.model.terms.base import (
    Estimate,
    Labelled,
    Normals,
    People,
    Quantity,
    Values,
    Variable,
    spread,
)
from ambiguity_fit.model.terms.effects import Effect, contrasts, effect_draws, slope
from ambiguity_fit.model.terms.groupings import Grouping
from ambiguity_fit.model.terms.linear import LinearModel, columns
from ambiguity_fit.model.terms.links import parse_link
from ambiguity_fit.model.terms.predictors import PREFIX, Predictor, by_option, cell_bases, cells
from ambiguity_fit.model.terms.priors import Prior, parse_prior
from ambiguity_fit.numerics.arrays import Arrays, Floats
from ambiguity_fit.tables.labels import joined


@dataclass(frozen=True)
class Regression(LinearModel, Estimate):
    """In a study of one subject it `is_single`, and has no population.

    It `is_inherited` if it has the predictors of other parameters' formulas, and none of its own.
    """

    is_single: bool = False
    groupings: tuple[Grouping, ...] = ()
    is_inherited: bool = False
    kind: Literal["regression"] = "regression"
    rank = 2

    def variables(self) -> dict[str, Variable]:
        mu, sigma = self.prior()
        # Each coefficient is named after its term, and numbered if the term has several.
        names = pd.Series(
            ":".join(crossing.term + between) or "intercept"
            for crossing in self.crossings
            for between in crossing.between * crossing.width
            for _ in range(self.width(between))
        )
        names = names.mask(names.duplicated(keep=False), names + " " + _numbers(names))
        dims = {self.dimension: self.entries, self.key("coefficient"): names.tolist()}
        normal = Prior("Normal", {"mu": mu, "sigma": sigma})
        variables = {self.key("coefficients"): Variable(normal, dims)}
        if personal := [":".join(term) or "intercept" for term in self.personal]:
            spreads = Variable(parse_prior(self.sd), {self.key("personal"): personal})
            variables[self.key("spreads")] = spreads
        return variables | {each.sigma: Variable(parse_prior(self.sd)) for each in self.groupings}

    @property
    def stored(self) -> list[str]:
        return [*self.variables(), *(each.effects for each in self.groupings), self.key("people")]

    @property
    def n_latents(self) -> int:
        return len(self.entries) * sum(map(self.width, self.personal))

    @property
    def people_dims(self) -> tuple[str, ...]:
        return self.dimension, self.key("column"), "subject"

    @property
    def columns(self) -> dict[str, Predictor]:
        """Its predictors and its groupings."""
        return self.predictors | {each.column.name: each.column for each in self.groupings}

    @property
    def intercept_rows(self) -> range:
        """Where each entry's intercept is among a subject's latents, if it is personal."""
        return range(0, self.n_latents, self.n_latents // len(self.entries))

    def personal_design(self, cell: Mapping[str, float]) -> Floats:
        """Return one cell's weights of the latents that a subject has for each entry."""
        own = [each.term in self.personal for each in self.crossings for _ in range(each.width)]
        return self.within_design(cell_bases(self.predictors.values(), cell))[0, own]

    def cell_weights(self) -> list[Floats]:
        design = self.personal_design if self.personal else self.cell_design
        known = cells(self.predictors.values(), self.personal or self.terms)
        return list(np.kron(np.eye(len(self.entries)), [design(cell) for cell in known.values()]))

    def count_latents(self, arrays: Values) -> Any:
        return arrays["personal_rows"].shape[0]

    def of_people(self, rows: pd.DataFrame) -> Self:
        people = rows.drop_duplicates("subject")
        return replace(
            self,
            predictors={k: column.of_people(people) for k, column in self.predictors.items()},
            groupings=tuple(each.of_people(rows) for each in self.groupings),
        )

    def arrays(self, n: int) -> Arrays:
        """Lay the coefficients out as a matrix, which times the `between` design gives the means.

        That has a row for each entry and within column. So the size of a formula is data too.
        """
        terms = list(dict.fromkeys(term for each in self.crossings for term in each.between))
        term_of = np.repeat(range(len(terms)), list(map(self.width, terms)))
        rows = [crossing for crossing in self.crossings for _ in range(crossing.width)]
        rows *= len(self.entries)
        position, count = np.full((len(rows), len(term_of)), -1), 0
        for row, crossing in zip(position, rows, strict=True):
            for term in crossing.between:
                row[term_of == terms.index(term)] = count + np.arange(self.width(term))
                count += self.width(term)
        is_personal = np.array([crossing.term in self.personal for crossing in rows])
        by_entry, bases = np.arange(len(rows)).reshape(len(self.entries), -1), self.between_bases()
        return parse_link(self.link).numbers() | {
            "between": np.hstack([columns(term, bases, n) for term in terms]).T,
            "coefficient": np.maximum(position, 0),
            "has_coefficient": (position >= 0).astype(float),
            "personal_rows": np.flatnonzero(is_personal),
            "spread": np.array(
                [self.personal.index(each.term) for each in rows if each.term in self.personal]
            ),
            "row": by_entry,
            "latent": np.maximum(is_personal.cumsum() - 1, 0)[by_entry],
            "is_personal": is_personal[by_entry].astype(float),
            "is_intercept": (np.arange(len(rows))[:, None] == by_entry[:, 0]).astype(float),
            **{each.effects: np.array(each.column.by_subject, int) for each in self._lasting},
        }

    def population(self, values: Values, arrays: Values) -> Normals | None:
        if not self.personal:
            return None
        means = self._means(values, arrays)
        means = means if self._is_all_personal else means[..., arrays["personal_rows"], :]
        return Normals(means, values[self.key("spreads")][..., arrays["spread"]])

    def people(self, values: Values, arrays: Values, latents: Any) -> dict[str, Any]:
        rows = latents if self._is_all_personal else self._means(values, arrays)
        people = rows[..., arrays["row"], :] if self.parameter.index else rows[..., None, :, :]
        if self.personal and not self._is_all_personal:
            is_personal = arrays["is_personal"][:, :, None]
            people = people * (1 - is_personal) + latents[..., arrays["latent"], :] * is_personal
        return {self.key("people"): people}

    def latents(self, draws: Values, arrays: Values, person: int) -> Floats:
        own = draws[self.key("people")][..., person]
        return own.reshape(*own.shape[:-2], -1)[..., arrays["personal_rows"]]

    def unit_arrays(self, units: pd.DataFrame) -> Arrays:
        bases = {
            each.name: each.basis(units[PREFIX + each.name].to_numpy()) for each in self.within
        }
        return parse_link(self.link).numbers() | {
            "within": self.within_design(bases, len(units)).T,
            **{
                each.effects: units[PREFIX + each.column.name].to_numpy(int)
                for each in self.groupings
                if each.column.within
            },
        }

    def at_units(self, values: Values, arrays: Values) -> Any:
        """For an indexed parameter, the result is by copy and entry."""
        people = values[self.key("people")]
        people = people if self.parameter.index else people[..., 0, :, :]
        people = people[..., arrays.get("subject", slice(None))]
        latent = (people * arrays["within"]).sum(axis=-2) if self.within else people[..., 0, :]
        for each in (each for each in self.groupings if each.column.within):
            shifts = each.shifts(values, arrays)
            latent = latent + (shifts if self.parameter.index else shifts[..., 0, :])
        latent = latent.mT[..., arrays["copy_unit"], :] if self.parameter.index else latent
        return parse_link(self.link)(latent, arrays)

    def labelled(self, draws: Values) -> Labelled:
        labelled, people = self._labelled_population(draws), draws[self.key("people")]
        labelled[self.key("people")] = self.people_dims, people
        if not self.parameter.index:
            labelled[self.name] = ("subject",), parse_link(self.link)(people[..., 0, 0, :])
        return labelled

    def _labelled_population(self, draws: Values) -> Labelled:
        labelled = {k: (tuple(each.dims), draws[k]) for k, each in self.variables().items()}
        return labelled | {k: x for each in self.groupings for k, x in each.labelled(draws).items()}

    def levels(self, draws: Values) -> Iterator[Quantity]:
        """Yield the median person's value for each entry and cell."""
        by_cell = {
            label: self.cell_latent(draws[self.key("coefficients")], cell)
            for label, cell in cells(self.predictors.values(), self.listed_terms).items()
        }
        for position, entry in enumerate(self.entries):
            for label, latents in by_cell.items():
                latent = latents[..., position]
                yield Quantity(self.name, parse_link(self.link)(latent), latent, entry, label)

    def effects(self, draws: Values) -> list[Effect]:
        return effect_draws(self, draws[self.key("coefficients")], self.name, parse_link(self.link))

    def group(self, draws: Values) -> Iterator[Quantity]:
        """After the levels, yield how people differ: overall, in each effect, and how stably."""
        if not (self.is_single or self.parameter.index):
            yield from self.levels(draws)
        link = parse_link(self.link)
        for position, term in enumerate(self.personal):
            spreads = draws[self.key("spreads")]
            sigma = spreads[..., position]
            for u, entry in enumerate(self.entries):
                mu = draws[self.key("coefficients")][..., u, 0]
                if not term:
                    yield Quantity(self.name, spread(link, mu, sigma), sigma, entry, statistic="sd")
                for contrast in contrasts(self, term) if term else ():
                    length = np.linalg.norm(columns(term, contrast.bases, 1))
                    natural = np.abs(slope(link, mu)) * length * sigma
                    yield Quantity(self.name, natural, sigma, entry, contrast.label, "effect_sd")
            if len(term) == 1 and (k := len(self.predictors[term[0]].active)):
                stable = spreads[..., 0] ** 2
                correlation = (stable - sigma**2) / (stable + (k - 1) * sigma**2)
                yield Quantity(self.name, correlation, correlation, "", term[0], "reliability")
        for each in self.groupings:
            yield from each.group(draws, link, draws[self.key("coefficients")][..., 0])

    def subjects(self, draws: Values, ids: Sequence[str], trials: pd.DataFrame) -> Iterator[People]:
        if not (self.personal or self.is_single):
            return
        trials = by_option(
            trials, {each.name: each.counterpart for each in self.within if each.counterpart}
        )
        values = {predictor.name: predictor.values(trials) for predictor in self.within}
        for label, cell in cells(self.within, self.listed_terms).items():
            bases = cell_bases(self.predictors.values(), cell)
            weights = self.within_design(bases)[0]
            if self.is_single:
                variance = self.prior()[1] ** 2 @ self.design(bases)[0] ** 2
            else:
                variance = (
                    self.column_spreads(draws[self.key("spreads")]) ** 2 @ weights**2
                ).mean() + sum((draws[each.sigma] ** 2).mean() for each in self._lasting)
            in_cell = np.full(len(trials), True)
            for predictor, position in cell.items():
                in_cell &= values[predictor] == position
            seen = pd.Index(ids).isin(trials.loc[in_cell, "subject"])
            for u, entry in enumerate(self.entries):
                latent = weights @ draws[self.key("people")][..., u, :, :]
                natural = parse_link(self.link)(latent)
                yield People(
                    self.name, joined(entry, label), natural, latent, float(variance), seen
                )

    def as_truth(self, draw: Values) -> Truth:
        mu = float(draw[self.key("coefficients")][0, 0])
        if not self.personal:
            return float(parse_link(self.link)(mu))
        return {"link": self.link, "mu": mu, "sd": float(draw[self.key("spreads")][0])}

    def in_words(self) -> list[str]:
        terms, personal = (
            " + ".join(":".join(term) or "1" for term in listed)
            for listed in (self.terms, self.personal)
        )
        terms += "".join(f" + (1 | {each.column.name})" for each in self.groupings)
        by_subject = f" + ({personal} | subject)" if personal else ", the same for every subject"
        spreads = f", each sd {'~' if isinstance(self.sd, str) else '='} {self.sd}"
        return [
            f"{self.link}, x ~ {terms}{by_subject}{self.for_entries(self.entries)}",
            f"intercept ~ Normal({self.centre:g}, {self.scale:.3g}), "
            f"effects ~ Normal(0, {self.effect:g}){spreads if personal or self.groupings else ''}",
        ]

    @property
    def _is_all_personal(self) -> bool:
        return all(crossing.term in self.personal for crossing in self.crossings)

    @property
    def _lasting(self) -> list[Grouping]:
        """The groupings that do not change within subjects."""
        return [each for each in self.groupings if not each.column.within]

    def _means(self, values: Values, arrays: Values) -> Any:
        coefficients = values[self.key("coefficients")]
        flat = coefficients.reshape((*tuple(coefficients.shape)[:-2], -1))
        means = (flat[..., arrays["coefficient"]] * arrays["has_coefficient"]) @ arrays["between"]
        for each in self._lasting:
            means = means + arrays["is_intercept"] @ each.shifts(values, arrays)
        return means


def _numbers(names: pd.Series) -> pd.Series:
    return (names.groupby(names).cumcount() + 1).astype(str)
