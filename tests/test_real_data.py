"""The main job on public data, with default options."""

import pytest

from tests.support import assert_consistent, data_file, read_data

ORDER_LINES = """
    SELECT * FROM order_details JOIN orders USING (order_id) JOIN customers USING (customer_id)
    JOIN products USING (product_id)"""
ORDER_TOTALS = """
    SELECT * FROM orders JOIN (
        SELECT order_id, SUM(unit_price * quantity * (1 - discount)) AS total
        FROM order_details GROUP BY order_id
    ) AS totals USING (order_id)"""


@pytest.fixture
def northwind(duck):
    files = data_file("northwind").glob("*.csv")
    duck.run(*(f"CREATE TABLE {file.stem} AS FROM read_csv('{file}', sample_size = -1)" for file in files))
    with duck.connect() as db:
        yield db


def test_adult(duck):
    duck.load("unseen", read_data("uci/adult_test.csv"))
    with duck.holding(read_data("uci/adult_train.csv")) as db:
        result = db.tree("t", target="class")
        assert result.evaluate("unseen").accuracy >= 0.855
        assert len(result.model.rules) <= 100
        assert_consistent(db, result)


def test_mushroom(duck):
    with duck.holding(read_data("uci/mushroom.csv")) as db:
        result = db.tree(target="class")
    assert result.validation.method == "10-fold cross-validation"
    assert result.validation.accuracy >= 0.999
    assert len(result.model.rules) <= 15


def test_northwind_discounts_are_judged_by_order(northwind):
    result = northwind.tree(ORDER_LINES, target="discount > 0")
    dropped = {column.name for column in result.model.columns if not column.used}
    assert {"order_id", "customer_id", "phone", "fax", "address", "ship_address", "ship_name"} <= dropped
    assert result.validation.group_by == "order_id"
    assert result.validation.accuracy == pytest.approx(result.validation.majority, abs=0.05)


def test_northwind_freight_follows_the_order_total(northwind):
    result = northwind.tree(ORDER_TOTALS, target="freight > 50")
    assert result.model.tree.children[0].condition.column == "total"
    assert result.validation.accuracy >= 0.77
    assert result.validation.majority == pytest.approx(0.57, abs=0.01)
