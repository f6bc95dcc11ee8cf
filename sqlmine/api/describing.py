"""The methods that describe a table: `profile`, `terms` and `fds`."""

from dataclasses import replace
from functools import partial

from sqlmine.api.options import FdsOptions, ProfileOptions, TermsOptions
from sqlmine.api.pipeline import Fit, Method, Overrides, audit_leaks
from sqlmine.base.errors import SqlmineError
from sqlmine.columns.roles import ColumnRoles, Role
from sqlmine.data.building import choose_encodings
from sqlmine.data.dataset import Encodings
from sqlmine.data.encodings import raw_encoding
from sqlmine.data.histograms import histogram
from sqlmine.data.sums import Rows
from sqlmine.data.words.placement import place_terms
from sqlmine.model.models import DependencyModel, ProfileModel, TermsModel
from sqlmine.objectives.choice import classes_or_amount
from sqlmine.objectives.objective import Objective
from sqlmine.reducts.dependencies.search import DependencySearch, Found
from sqlmine.search.decoding import scales_of
from sqlmine.search.training import Training
from sqlmine.search.tree.algorithms import ALGORITHMS


def profile_method(options: ProfileOptions, *, has_target: bool) -> Method:
    """Make the method of `profile`, whose result is just the roles. With a target it audits for leaks."""

    def fit(training: Training) -> Fit:
        return Fit(partial(ProfileModel, algorithm=options.selection), training.roles)

    def encode(roles: ColumnRoles, _: Objective) -> Encodings:
        """Only the audit needs coded rows."""
        return choose_encodings(roles) if has_target else Encodings(())

    return Method(
        options,
        classes_or_amount,
        encode,
        fit,
        overrides={"counts_all_values": True},
        review=audit_leaks if has_target else None,
    )


def terms_method(options: TermsOptions) -> Method:
    """Make the method of `terms`, which places a column's words as a tree on all the rows would."""
    quantification = ALGORITHMS[options.algorithm].words
    if quantification is None:
        raise SqlmineError(f"{options.algorithm} does not place words. Choose auto, fmixc45 or hac45.")

    def encode(roles: ColumnRoles, _: Objective) -> Encodings:
        if not any(column.name in roles.profile.mixed for column in roles.kept):
            raise SqlmineError(
                f"{options.column} is not a text column to learn from, so it has no words to place."
            )
        return choose_encodings(roles)

    def fit(training: Training) -> Fit:
        placements = place_terms(training.dataset, quantification, histogram(training.dataset, Rows.ALL))
        scales = scales_of(placements)
        return Fit(partial(TermsModel, algorithm=options.algorithm, scales=scales), training.roles)

    column = [options.column]
    return Method(options, classes_or_amount, encode, fit, overrides={"include": column, "numeric": column})


def dependency_method(options: FdsOptions) -> Method:
    """Make the method of `fds`, which compares the raw values of the columns in all the rows."""

    def encode(roles: ColumnRoles, _: Objective) -> Encodings:
        spread = roles.profile.snapshot.engine.dialect.code_spread
        columns = (*roles.kept, roles.profile.target)
        return Encodings([raw_encoding(column, spread) for column in columns if column])

    def fit(training: Training) -> Fit:
        roles = training.roles
        lefts = range(len(roles.kept))
        rights = [len(lefts)] if roles.profile.target else lefts
        findings = Found()
        if rights:
            search = DependencySearch(training.dataset, lefts, rights, options.max_error, training.progress)
            findings = search.run(options.max_lhs, options.budget)
        for name, g3 in findings.constants.items():
            if name in roles.columns:
                reason = f"the same value in {1 - g3:.2%} of the rows"
                roles = roles.updating(name, role=Role.CONSTANT, used=False, reason=reason)
        roles = replace(roles, dependencies=tuple(findings.dependencies))
        return Fit(partial(DependencyModel, algorithm="g3", keys=tuple(findings.keys)), roles, findings.notes)

    overrides = Overrides(no_derive=True, exact=True, selection="none")
    return Method(options, lambda *_: Objective(), encode, fit, overrides=overrides)
