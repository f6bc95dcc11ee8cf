"""What an analyst would do in place of each verb: fetch the table, and use pandas or LightGBM.

python -m benchmarks.ordinary_peers VERB ADDRESS TARGET [SIDE]
"""

import sys
from tempfile import NamedTemporaryFile

import pandas as pd

LEAVES, FOLDS = 32, 5


def fetch(address: str) -> pd.DataFrame:
    """The table `t`, by the fastest common way for its kind of address."""
    if address.endswith(".parquet"):
        return pd.read_parquet(address)
    if address.endswith(".csv"):
        return pd.read_csv(address, engine="pyarrow")
    if address.endswith(".duckdb"):
        import duckdb

        return duckdb.connect(address, read_only=True).sql("FROM t").to_arrow_table().to_pandas()
    import psycopg

    with NamedTemporaryFile(suffix=".csv") as file, psycopg.connect(address) as connection:
        with connection.cursor().copy("COPY t TO STDOUT (FORMAT csv, HEADER)") as rows:
            file.writelines(rows)
        file.flush()
        return fetch(file.name)


def boosted(rows: pd.DataFrame, target: str, trees: int) -> object:
    """Cross-validate so many trees, and then fit them on all the rows."""
    import lightgbm

    labels = rows.pop(target)
    settings = {"objective": "regression", "num_leaves": LEAVES, "verbose": -1}
    if not pd.api.types.is_numeric_dtype(labels):
        labels, classes = pd.factorize(labels)
        many = {"objective": "multiclass", "num_class": len(classes)}
        settings |= many if len(classes) > 2 else {"objective": "binary"}
    rows = rows.astype(dict.fromkeys(rows.select_dtypes(exclude="number"), "category"))
    dataset = lightgbm.Dataset(rows.set_axis(range(rows.shape[1]), axis=1), labels, free_raw_data=False)
    lightgbm.cv(settings, dataset, trees, nfold=FOLDS, stratified=False)
    return lightgbm.train(settings, dataset, trees)


def compared(rows: pd.DataFrame, amount: str, side: str) -> object:
    """An amount's mean on each side, by each column's values or tenths."""
    numbers = rows.select_dtypes("number").columns
    keys = (
        pd.qcut(rows[name], 10, duplicates="drop") if name in numbers else rows[name]
        for name in rows.columns.drop([amount, side])
    )
    return [rows.groupby([key, side], observed=True)[amount].agg(["mean", "sem"]) for key in keys]


def dependencies(rows: pd.DataFrame) -> object:
    import desbordante

    search = desbordante.afd.algorithms.Tane()
    search.load_data(table=rows)
    search.execute(error=0.05, max_lhs=2, afd_error_measure="g3")
    return search.get_fds()


def described(rows: pd.DataFrame) -> object:
    return rows.describe(include="all"), rows.duplicated().sum(), [rows[name].value_counts() for name in rows]


PEERS = {
    **dict.fromkeys(["tree", "rules", "segments", "select"], lambda rows, target: boosted(rows, target, 1)),
    "scorecard": lambda rows, target: boosted(rows, target, 100),
    **dict.fromkeys(["diff", "experiment"], compared),
    **dict.fromkeys(["profile", "check"], described),
    "fds": dependencies,
}

if __name__ == "__main__":
    verb, address, *columns = sys.argv[1:]
    PEERS[verb](fetch(address), *columns)
