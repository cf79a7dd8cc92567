"""A real Spark cluster on this machine."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pyspark
from pyspark.sql import SparkSession


@contextmanager
def local_cluster(executors: int) -> Iterator[SparkSession]:
    """Each executor is a process of its own with one core, and all listen on loopback."""
    with TemporaryDirectory() as folder:
        # The workers write under SPARK_HOME, which would otherwise be the installed package.
        for name in ("bin", "jars", "python"):
            Path(folder, name).symlink_to(Path(pyspark.__file__).parent / name)
        environment = {"SPARK_HOME": folder, "PYSPARK_PYTHON": sys.executable}
        environment |= {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "127.0.0.1"}
        settings = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
        settings |= {"spark.scheduler.minRegisteredResourcesRatio": "1"}
        with patch.dict(os.environ, environment):
            builder = SparkSession.builder.master(f"local-cluster[{executors},1,1024]")
            with builder.config(map=settings).getOrCreate() as session:
                yield session
