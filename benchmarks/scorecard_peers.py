"""optbinning's scorecard, which has an environment of its own. Prints its mean AUC over a file's folds.

python -m benchmarks.scorecard_peers FILE
"""

import sys
import warnings
from statistics import fmean

import pandas as pd


def optbinning_auc(frame: pd.DataFrame) -> float:
    """With its default binning, and a logistic regression on the weights of evidence."""
    from optbinning import BinningProcess, Scorecard
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score

    folds, classes = frame.pop("fold"), frame.pop("class")
    actual = (classes == classes.min()).astype(int)
    nominal = [name for name in frame if frame[name].dtype.kind not in "iuf"]
    frame = frame.astype(dict.fromkeys(nominal, object))
    scores = []
    for fold in folds.unique():
        held = folds == fold
        card = Scorecard(
            BinningProcess(list(frame), categorical_variables=nominal), LogisticRegression(max_iter=1000)
        )
        card.fit(frame[~held], actual[~held], metric_missing="empirical")
        scores.append(roc_auc_score(actual[held], card.predict_proba(frame[held])[:, 1]))
    return fmean(scores)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(optbinning_auc(pd.read_csv(sys.argv[1])))
