"""--restart-trainers. Most of these trainers are shell commands, which start at once."""

import re

import pytest

from support import jobs, processes


def launch(folder, tmp_path, restarts, *command, hosts=2, trainers=2):
    return processes.graphfeed(
        "launch",
        f"--part-config={folder}",
        f"--hosts={jobs.loopback_hosts(hosts)}",
        f"--num-trainers={trainers}",
        f"--restart-trainers={restarts}",
        f"--log-dir={tmp_path / 'logs'}",
        "--",
        *command,
        env=jobs.environment(),
    )


def test_all_ranks_start_again_even_those_that_were_done_and_the_servers_stay(
    numbered_folder, tmp_path
):
    # Rank 3 fails twice, each time once host 0's trainers have ended well and rank 2 is waiting.
    script = f"""
        attempt=$TORCHELASTIC_RESTART_COUNT
        server=$(graphfeed status --json | grep -o '"pid":[0-9]*' | head -1)
        echo $attempt of $TORCHELASTIC_MAX_RESTARTS $server $MASTER_PORT
        touch {tmp_path}/$attempt.$RANK
        [ $attempt = 2 ] || [ $RANK -lt 2 ] && exit 0
        [ $RANK = 2 ] && exec sleep 600
        until [ $(ls {tmp_path}/$attempt.* | wc -l) = 4 ]; do sleep 0.01; done
        kill -9 $$
    """
    done = launch(numbered_folder, tmp_path, 5, "bash", "-c", script)
    assert done.returncode == 0, done.stderr
    lines = [[line.split() for line in each] for each in jobs.lines_by_rank(done.stdout).values()]
    assert [[" ".join(words[:3]) for words in each] for each in lines] == [
        ["0 of 5", "1 of 5", "2 of 5"]
    ] * 4
    assert all(len({words[3] for words in each}) == 1 for each in lines)
    assert len({tuple(words[4] for words in each) for each in lines}) == 1
    assert re.findall(r"rank 3 was killed.*; restart (\d) of 5", done.stderr) == ["1", "2"]


@pytest.mark.parametrize("hosts", [1, 2])
def test_a_job_that_keeps_dying_ends_with_the_first_cause(numbered_folder, tmp_path, hosts):
    script = """
        [ $RANK = $((TORCHELASTIC_RESTART_COUNT % 2)) ] && exit $((7 + TORCHELASTIC_RESTART_COUNT))
        exec sleep 600
    """
    done = launch(numbered_folder, tmp_path, 3, "bash", "-c", script, hosts=hosts)
    assert done.returncode == 7
    assert re.search(
        r"the job failed: host 0 \S+ rank 0 exited with status 7; the trainers failed again after "
        r"each of their 3 restarts, the last time as host 0 \S+ rank 1 exited with status 10",
        done.stderr,
    )


def test_a_lost_table_restarts_the_job_from_its_checkpoint(numbered_folder, tmp_path):
    code = """
        import json, os, signal, subprocess, sys, graphfeed as gf
        with gf.connect() as graph:
            table, rank = graph.table("count", 1), int(os.environ["RANK"])
            first = graph.resume(sys.argv[1], {}).get("step", -1) + 1
            for step in range(first, 6):
                table[[rank]] = table[[rank]] + 1
                graph.barrier()
                if (step, first, rank) == (4, 0, 1):
                    graph.wait_for_save()
                    status = json.loads(subprocess.check_output(["graphfeed", "status", "--json"]))
                    os.kill(status["process"]["pid"], signal.SIGKILL)
                if step in (0, 2, 5):
                    graph.save(sys.argv[1], {"step": step})
            print(first, table[[0, 1]].flatten().tolist())
    """
    command = processes.python_command(code, tmp_path / "saved")
    done = launch(numbered_folder, tmp_path, 1, *command, trainers=1)
    assert done.returncode == 0, done.stderr
    assert "TableLostError" in done.stderr
    assert re.findall(r"\] (\d \[.*)", done.stdout) == ["3 [6.0, 6.0]"] * 2


def test_a_table_that_a_dead_trainer_was_making_is_gone_too(numbered_folder, tmp_path):
    code = """
        import json, os, subprocess, threading, graphfeed as gf
        graph = gf.connect()
        if os.environ["TORCHELASTIC_RESTART_COUNT"] == "1":
            print(graph.tables())
        elif os.environ["RANK"] == "0":
            threading.Thread(target=gf.Embedding, args=(graph, "large", 100_000)).start()
            ask = ["graphfeed", "status", "--json"]
            while "table_bytes" not in str(json.loads(subprocess.check_output(ask))["jobs"]):
                pass
            os._exit(3)
    """
    done = launch(numbered_folder, tmp_path, 1, *processes.python_command(code))
    assert done.returncode == 0, done.stderr
    assert list(jobs.lines_by_rank(done.stdout).values()) == [["[]"]] * 4
