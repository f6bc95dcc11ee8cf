"""The peer's way to a tree: fetch the table, then fit LightGBM. With FRESH, prints its accuracy there.

python -m benchmarks.peers DATABASE [FRESH]
"""

import sys
from tempfile import NamedTemporaryFile

import duckdb

LEAVES = 256


def lightgbm(table, fresh=None) -> None:
    import lightgbm

    frame = table.to_pandas(strings_to_categorical=True, self_destruct=True)
    labels = frame.pop("y") == "yes"
    settings = {"objective": "regression", "num_leaves": LEAVES, "learning_rate": 1, "verbose": -1}
    booster = lightgbm.train(settings, lightgbm.Dataset(frame, labels), num_boost_round=1)
    if fresh is not None:
        frame = fresh.to_pandas(strings_to_categorical=True)
        labels = frame.pop("y") == "yes"
        print(((booster.predict(frame) > 0.5) == labels).mean())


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
    return connection.sql("SELECT * FROM mixed").to_arrow_table()


if __name__ == "__main__":
    lightgbm(*(copy_from_postgresql(one) if "://" in one else fetch_from_duckdb(one) for one in sys.argv[1:]))
