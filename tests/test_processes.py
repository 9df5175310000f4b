"""Real gloo processes. Paddle listens on every interface, so they get only loopback."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

LAUNCH = f"{shlex.quote(sys.executable)} -m paddle.distributed.launch"
# The command line, in a process that also records what it ends with, and how many rows it loads.
SPY = """
import json, os, sys
from safetensors.numpy import save_file
from paddle_course.app import cli
from paddle_course.runs import checkpoint as resume
from paddle_course import runs
from paddle_course.backend import processes
from paddle_course.runs import weights

rank, finish = os.environ["PADDLE_TRAINER_ID"], runs.Job.finish
average = processes.average_gradients
save_if_due, rows_seen = resume.Checkpoint.save_if_due, []

def recording_finish(job, model, history, metrics, /, **details):
    save_file(weights.as_arrays(model.state_dict()), f"weights-{rank}")
    with open(f"record-{rank}", "w") as file:
        json.dump([metrics.to_json(), history.losses, sum(rows_seen), bool(job.writes_to)], file)
    return finish(job, model, history, metrics, **details)

def dying_save(checkpoint, history):
    checkpoint.due = 0
    save_if_due(checkpoint, history)
    if rank == "0" and str(history.steps) == os.environ.get("DIE_AT"):
        os._exit(9)

runs.Job.finish, resume.Checkpoint.save_if_due = recording_finish, dying_save
processes.average_gradients = lambda *given: rows_seen.append(given[2]) or average(*given)
sys.exit(cli.main())
"""


@pytest.fixture
def isolated():
    """Run a shell line in a network namespace of its own."""
    Path("spy.py").write_text(SPY)
    unshare = ["unshare", "--net", *["--map-root-user"] * (os.name == "posix" and os.geteuid() > 0)]

    def run(line):
        command = [*unshare, "sh", "-c", f"ip link set lo up || exit 99; {line}"]
        # Gloo would look up this machine's name, whose address is not in the namespace.
        environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "POD_IP": "127.0.0.1"}
        return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=200)

    if not shutil.which("unshare") or run("true").returncode:
        pytest.skip("it needs Linux, `ip`, and the right to make a network namespace")
    return run


def in_two(arguments):
    return f"{LAUNCH} --nproc_per_node 2 spy.py {shlex.join(map(str, arguments))}"


def assert_close(file, other, tolerance=0.0):
    a, b = ({k: v for k, v in load_file(f).items() if "details/" not in k} for f in (file, other))
    assert a.keys() == b.keys()
    for name in a:
        np.testing.assert_allclose(a[name], b[name], rtol=0, atol=tolerance, err_msg=name)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "examples"), [("mnist", 65), ("classify", 9), ("yolo", 9), ("housing", 48 + 42)]
)
def test_two_processes_train_one_model(cli, isolated, lessons, name, examples):
    """65 and 9 leave a last batch of one example, and so one process with none.

    housing trains twice: without its validation rows, and with them.
    """
    done = isolated(in_two(lessons[name].train))
    assert done.returncode == 0, done.stdout + done.stderr
    (run,) = Path("runs", name).iterdir()
    assert_close("weights-0", "weights-1")
    assert_close("weights-0", run / "model.safetensors")

    first, second = (json.loads(Path(f"record-{rank}").read_text()) for rank in (0, 1))
    assert first[:2] == second[:2]
    assert first[0] == cli(name, "eval", "--json").json  # all the test data, each example once
    assert first[2] + second[2] == 2 * examples
    assert min(first[2], second[2]) > 0.75 * examples
    assert (first[3], second[3]) == (True, False)
    assert "Saved in" in Path("log/workerlog.0").read_text()
    assert "Saved in" not in Path("log/workerlog.1").read_text()


def test_mnist_matches_one_process(cli, isolated, small_mnist):
    train = ["mnist", "train", "--data", small_mnist, "--recipe", "course", "--batch-size", 63]
    train += ["--epochs", 1, "--device", "cpu"]
    done = isolated(in_two([*train, "--threads", 1]))
    assert done.returncode == 0, done.stdout + done.stderr
    _, losses, *_ = json.loads(Path("record-1").read_text())
    for threads in (1, 2):  # they round differently, and Adam magnifies that
        alone = cli(*train, "--threads", threads, "--out", threads, "--json").json
        assert_close("weights-1", f"{threads}/model.safetensors", 1e-3)
        mean_loss = np.average(losses, weights=[63] * 19 + [53])
        assert alone["history"][0]["loss"] == pytest.approx(mean_loss, rel=1e-3)


def on_two_machines(*arguments):
    """Two launchers, each in a folder of its own, as if they had no disk in common."""
    lines = []
    for rank, own in enumerate(arguments):
        Path(f"machine-{rank}").mkdir(exist_ok=True)
        options = f"--master 127.0.0.1:8090 --nnodes 2 --rank {rank} --nproc_per_node 1"
        own = shlex.join(map(str, own))
        lines.append(f"(cd machine-{rank}; {LAUNCH} {options} ../spy.py {own}; echo $? > status) &")
    return " ".join([*lines, "wait"])


def statuses():
    return [int(Path(f"machine-{rank}/status").read_text()) for rank in (0, 1)]


@pytest.mark.slow
def test_two_machines_resume_from_the_first_ones_disk(isolated, lessons):
    train = [*lessons["classify"].train, "--threads", 1]
    assert isolated(in_two(train)).returncode == 0
    isolated(f"export DIE_AT=4; {on_two_machines(train, train)}")
    assert 0 not in statuses()
    isolated(on_two_machines(*[["classify", "train", "--resume"]] * 2))
    assert statuses() == [0, 0]
    assert "after step 4" in Path("machine-1/log/workerlog.0").read_text()
    assert_close("machine-1/weights-1", "weights-0")
    assert not Path("machine-1/runs").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (["--epochs", 3], "differ in their epochs"),
        (["--data", "../other-test"], "differ in their data"),
        (["--data", "absent"], "Another process has"),
    ],
)
def test_machines_that_disagree_both_stop(isolated, lessons, digits, write_idx, change, message):
    write_idx(Path("other-test"), digits[:78], digits[200:230])
    train = lessons["mnist"].train
    isolated(on_two_machines(train, [*train, *change]))
    assert statuses() == [2, 2]
    assert message in Path("machine-0/log/workerlog.0").read_text()


SCRIPT = """
import time
from paddle_course import CourseError
from paddle_course import housing
from paddle_course import paddle

for out, rate in ("a", None), ("a", None), ("b", 1e6), ("c", None):
    try:
        run = housing.train(out=out, learning_rate=rate)
        print("RESULT", round(housing.evaluate(run.folder).rmse, 3))
    except CourseError:
        print("RESULT refused")
time.sleep(35 * paddle.distributed.get_rank())  # longer than gloo waits
print("RESULT", round(housing.train().metrics.rmse, 3))
"""


@pytest.mark.slow
def test_a_script_goes_on_after_errors_and_waits_for_a_slow_process(isolated):
    Path("script.py").write_text(SCRIPT)
    assert isolated(f"{LAUNCH} --nproc_per_node 2 script.py").returncode == 0
    for rank in (0, 1):
        results = re.findall("RESULT (.*)", Path(f"log/workerlog.{rank}").read_text())
        assert results == ["5.727", "refused", "refused", "5.727", "5.727"]


@pytest.mark.parametrize("name", ["linear", "word2vec"])
def test_the_others_say_that_they_train_alone(cli, name, monkeypatch):
    monkeypatch.setenv("PADDLE_TRAINERS_NUM", "2")
    assert "trains in one process" in cli(name, "train").err
