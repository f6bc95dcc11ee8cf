"""Databricks, through databricks-sql-connector. Its SQL is tested on Spark, and the rest not at all."""

from sqlmine.base.values import ValueType
from sqlmine.engines.spark_dialect import SparkDialect
from sqlmine.engines.warehouses.product import STANDARD_TABLES, Product


class DatabricksDialect(SparkDialect):
    """Databricks SQL, which is Spark's."""

    name = sqlglot_name = "databricks"


DIALECT = DatabricksDialect()
PRODUCT = Product(
    DIALECT,
    {
        r"boolean": ValueType.BOOLEAN,
        r"(tiny|small|big)?int": ValueType.INTEGER,
        r"decimal.*": ValueType.DECIMAL,
        r"float": ValueType.REAL,
        r"double": ValueType.DOUBLE,
        r"date": ValueType.DATE,
        r"timestamp(_ntz)?": ValueType.TIMESTAMP,
        r"string|(var)?char.*": ValueType.TEXT,
    },
    STANDARD_TABLES.format(schema="current_schema()"),
    "current_timezone()",
)
