"""A script that was written for PySpark: python -m stagecue pi.py"""

from pyspark.sql import SparkSession

STRIPS = 1_000_000


def height(strip: int) -> float:
    return 4 / (1 + ((strip + 0.5) / STRIPS) ** 2)


spark = SparkSession.builder.appName("pi").getOrCreate()
print(spark.sparkContext.range(STRIPS).map(height).sum() / STRIPS)
spark.stop()
