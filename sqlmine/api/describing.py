"""The methods that describe a table: `profile`, `terms` and `fds`."""

from dataclasses import replace
from functools import partial

from sqlmine.api.options import FdsOptions, LearnOptions, ProfileOptions
from sqlmine.api.pipeline import Fit, Method, Training
from sqlmine.dataset.building import choose_encodings
from sqlmine.dataset.dataset import Encodings
from sqlmine.dataset.encodings import raw_encoding
from sqlmine.dataset.sums import Rows
from sqlmine.dependencies.search import DependencySearch, Found
from sqlmine.errors import SqlmineError
from sqlmine.learn.decoding import scales_of
from sqlmine.learn.histograms import histogram
from sqlmine.learn.tree.algorithms import ALGORITHMS
from sqlmine.learn.words.placement import place_terms
from sqlmine.profile.roles import ColumnRoles, Role
from sqlmine.results.models import DependencyModel, ProfileModel, TermsModel


def profile_method(options: ProfileOptions, *, has_target: bool) -> Method:
    def fit(training: Training) -> Fit:
        return Fit(partial(ProfileModel, algorithm=options.selection), training.roles)

    # Only the audit needs coded rows.
    encode = choose_encodings if has_target else lambda _: Encodings(())
    return Method(options, encode, fit, audits=has_target, takes_amounts=True, counts_all_values=True)


def terms_method(options: LearnOptions) -> Method:
    """The scale of the one included column, as a tree on all the rows would place it."""
    if (quantification := ALGORITHMS[options.algorithm].words) is None:
        raise SqlmineError(f"{options.algorithm} does not place words. Choose auto, fmixc45 or hac45.")

    def encode(roles: ColumnRoles) -> Encodings:
        if not any(column.name in roles.profile.mixed for column in roles.kept):
            raise SqlmineError(
                f"{options.include[0]} is not a text column to learn from, so it has no words to place."
            )
        return choose_encodings(roles)

    def fit(training: Training) -> Fit:
        placements = place_terms(training.dataset, quantification, histogram(training.dataset, Rows.ALL))
        scales = scales_of(placements)
        return Fit(partial(TermsModel, algorithm=options.algorithm, scales=scales), training.roles)

    return Method(options, encode, fit, takes_amounts=True)


def dependency_method(options: FdsOptions) -> Method:
    def encode(roles: ColumnRoles) -> Encodings:
        spread, target = roles.profile.snapshot.engine.dialect.code_spread, roles.profile.target
        return Encodings([raw_encoding(column, spread) for column in (*roles.kept, target) if column])

    def fit(training: Training) -> Fit:
        roles, lefts, found = training.roles, range(len(training.roles.kept)), Found()
        rights = [len(lefts)] if roles.profile.target else lefts
        if rights:
            search = DependencySearch(training.dataset, lefts, rights, options.max_error)
            found = search.run(options.max_lhs, options.budget)
        for name, g3 in found.constants.items():
            if name in roles.columns:
                reason = f"the same value in {1 - g3:.2%} of the rows"
                roles = roles.updating(name, role=Role.CONSTANT, used=False, reason=reason)
        roles = replace(roles, dependencies=tuple(found.dependencies))
        return Fit(partial(DependencyModel, algorithm="g3", keys=tuple(found.keys)), roles, found.notes)

    return Method(options, encode, fit, needs_classes=False, needs_all_rows=True)
