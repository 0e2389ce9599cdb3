import psutil
import pytest

from bench import spark_session


@pytest.fixture(scope="session", autouse=True)
def spark(tmp_path_factory):
    session = spark_session.start(tmp_path_factory.mktemp("spark"))
    yield session
    started = psutil.Process().children(recursive=True)
    session.stop()
    for process in psutil.wait_procs(started, timeout=1)[1]:
        process.kill()
