"""The peers' way to a tree: fetch the table, then fit. Prints the training error.

python -m benchmarks.peers scikit-learn|lightgbm DATABASE
"""

import sys
from tempfile import NamedTemporaryFile

import duckdb

LEAVES = 256


def scikit_learn(frame) -> float:
    from sklearn.tree import DecisionTreeClassifier

    labels = frame.pop("y") == "yes"
    for name in frame.select_dtypes(exclude="number"):
        frame[name] = frame[name].astype("category").cat.codes
    tree = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=LEAVES, random_state=0)
    return 1 - tree.fit(frame, labels).score(frame, labels)


def lightgbm(table) -> float:
    import lightgbm

    frame = table.to_pandas(strings_to_categorical=True, self_destruct=True)
    labels = frame.pop("y") == "yes"
    settings = {"objective": "regression", "num_leaves": LEAVES, "learning_rate": 1, "verbose": -1}
    booster = lightgbm.train(settings, lightgbm.Dataset(frame, labels), num_boost_round=1)
    return ((booster.predict(frame) > 0.5) != labels).mean()


def copy_from_postgresql(url: str):
    import psycopg

    with NamedTemporaryFile(suffix=".csv") as file, psycopg.connect(url) as connection:
        with connection.cursor().copy("COPY mixed TO STDOUT (FORMAT csv, HEADER)") as rows:
            file.writelines(rows)
        file.flush()
        duckdb.execute("SET enable_progress_bar = false")
        return duckdb.sql(f"SELECT * FROM read_csv('{file.name}', types = {{y: 'VARCHAR'}})").to_arrow_table()


def fetch_from_duckdb(path: str):
    connection = duckdb.connect(path, read_only=True)
    connection.execute("SET enable_progress_bar = false")
    return connection.sql("SELECT * FROM mixed")


if __name__ == "__main__":
    peer, database = sys.argv[1:]
    if "://" in database:
        print(lightgbm(copy_from_postgresql(database)))
    elif peer == "lightgbm":
        print(lightgbm(fetch_from_duckdb(database).to_arrow_table()))
    else:
        print(scikit_learn(fetch_from_duckdb(database).df()))
