"""The view of each kind of result."""

from typing import Any

from sqlmine.display.changes import DiffView
from sqlmine.display.checks import CheckView
from sqlmine.display.dependencies import DependencyView
from sqlmine.display.experiments import ExperimentView
from sqlmine.display.profile import ProfileView
from sqlmine.display.rules import RuleSetView
from sqlmine.display.scorecards import ScorecardView
from sqlmine.display.segments import SegmentationView
from sqlmine.display.selection import SelectionView
from sqlmine.display.terms import TermsView
from sqlmine.display.trees import TreeView
from sqlmine.display.view import View
from sqlmine.model.checks import Check
from sqlmine.model.diffs import Diff
from sqlmine.model.experiments import Experiment
from sqlmine.model.models import DependencyModel, Model, ProfileModel, TermsModel
from sqlmine.model.scorecards import Scorecard
from sqlmine.model.segments import Segmentation
from sqlmine.model.selection import Selection
from sqlmine.model.structure import RuleSet, Tree

VIEWS: dict[str, type[View[Any]]] = {
    ProfileModel.kind: ProfileView,
    TermsModel.kind: TermsView,
    DependencyModel.kind: DependencyView,
    Tree.kind: TreeView,
    RuleSet.kind: RuleSetView,
    Scorecard.kind: ScorecardView,
    Selection.kind: SelectionView,
    Diff.kind: DiffView,
    Segmentation.kind: SegmentationView,
    Experiment.kind: ExperimentView,
    Check.kind: CheckView,
}


def view_of(model: Model, *, full: bool = False, dialect: str | None = None) -> View[Any]:
    """The view that shows a result. With `full` it leaves nothing out."""
    return VIEWS[model.kind](model, full, dialect=dialect)
