# The Java that Spark runs on. pyspark itself comes from spark_packages.txt.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - openjdk=17
