"""Featuretools' features under a scikit-learn tree: prints the AUC at the last cutoff of the table `labels`.

It runs in an environment of its own, since Featuretools needs pandas 2.
"""

import json
import sys
import warnings

import duckdb
import featuretools
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

HINDSIGHT = ["churned", "flag", "points", "active", "late", "returned", "return_date", "shipped_date"]
"""Featuretools leaves it to its user to take these out."""
DEFAULTS = ["sum", "std", "max", "skew", "min", "mean", "count", "percent_true", "num_unique", "mode"]


def main(path: str, settings: dict) -> None:
    entities, keys = featuretools.EntitySet(), {name: key for name, key, _ in settings["tables"]}
    with duckdb.connect(path, read_only=True) as connection:
        labels = connection.table("labels").df()
        for name, key, date in settings["tables"]:
            rows = connection.table(name).df().drop(columns=[*HINDSIGHT, "notes"], errors="ignore")
            # Its aggregates fail on nullable integers, and so on the lengths of notes.
            numbers = {one: "Double" for one in rows.select_dtypes("number") if not one.endswith("_id")}
            entities.add_dataframe(
                rows, name, key or "row_id", make_index=not key, time_index=date, logical_types=numbers
            )
    for child, column, parent in settings["keys"]:
        entities.add_relationship(parent, keys[parent], child, column)
    main_table, key, _ = settings["tables"][0]
    times = labels.assign(time=labels["as_of"] + pd.Timedelta(seconds=86_399))[[key, "time", "y"]]
    features, _ = featuretools.dfs(
        entityset=entities,
        target_dataframe_name=main_table,
        cutoff_time=times,
        cutoff_time_in_index=True,
        agg_primitives=[*DEFAULTS, "time_since_last", "time_since_first"],
    )
    classes, moments = features.pop("y").astype(bool), features.index.get_level_values("time")
    numbers = features.select_dtypes(["number", "bool", "boolean"])
    others = features.drop(columns=numbers.columns).astype(str)
    columns = pd.concat([numbers, pd.get_dummies(others.loc[:, others.nunique() <= 50])], axis=1)
    columns, is_test = columns.astype(float).clip(-1e30, 1e30), moments == moments.max()
    tree = DecisionTreeClassifier(max_leaf_nodes=settings["leaves"], min_samples_leaf=5, random_state=0)
    tree.fit(columns[~is_test], classes[~is_test])
    print(roc_auc_score(classes[is_test], tree.predict_proba(columns[is_test])[:, 1]))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(sys.argv[1], json.loads(sys.argv[2]))
