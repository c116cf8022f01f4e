"""Behavior that needs a real process: pipes, signals, imports and the environment."""

import json
import os
import signal
import subprocess
import sys
import sysconfig

import pytest
from support import COMMAND, FIXTURES, GRAPHS, PLAIN_DECODING, build_set_options, run_cli_process

from grasame_dgl import open_corpus

PIPES = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)


def shadow_with_broken_modules(directory, *module_names):
    """Return environment variables under which importing the modules fails and Java is absent."""
    for name in module_names:
        (directory / f"{name}.py").write_text(f"raise OSError('{name} is broken')")
    search_path = filter(None, [str(directory), os.environ.get("PYTHONPATH")])
    return {"PYTHONPATH": os.pathsep.join(search_path), "PATH": ""}


def test_closed_output_pipe_prints_no_error(tmp_path):
    path = tmp_path / "graphs.txt"
    path.write_text("a | b | c\n\n" * 20_000)
    with subprocess.Popen([*COMMAND, "inspect", path, "--json"], **PIPES) as process:
        assert b"triples" in process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_generate_streams_standard_input_and_exits_cleanly_on_sigint(tiny_run):
    command = [*COMMAND, "generate", "-", "--run", tiny_run, "--json", *PLAIN_DECODING]
    with subprocess.Popen(command, text=True, **PIPES) as process:
        for index, graph in enumerate(GRAPHS[:2]):
            process.stdin.write(json.dumps({"id": f"g{index}", "triples": graph}) + "\n")
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["id"] == f"g{index}"
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
        assert "Traceback" not in process.stderr.read()


def test_broken_dgl_gives_one_line_error(tiny_run, tmp_path):
    environment = shadow_with_broken_modules(tmp_path, "dgl")
    result = run_cli_process("generate", "--triple", "a|b|c", "--run", tiny_run, env=environment)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "does not import beside torch" in result.stderr


def test_help_and_scoring_work_without_torch_dgl_or_java(tmp_path):
    environment = shadow_with_broken_modules(tmp_path, "dgl", "torch")
    assert "Commands:" in run_cli_process("--help", env=environment).stdout

    path = tmp_path / "references.txt"
    path.write_text("".join(f"{example.references[0]}\n" for example in open_corpus("demo").read()))
    arguments = ("evaluate", "--data", "demo", "--hypotheses", path, "--json")
    result = run_cli_process(*arguments, env=environment)
    report = json.loads(result.stdout)
    assert (report["bleu"], report["meteor"]) == (pytest.approx(100), None)
    assert "meteor is missing" in result.stderr
    assert "Java" in result.stderr


def test_train_succeeds_silently_with_unwritable_home(tmp_path):
    # A regular file as HOME is unwritable even for root.
    (tmp_path / "home").touch()
    environment = dict.fromkeys(("DGLBACKEND", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "HF_HOME"))
    environment["HOME"] = str(tmp_path / "home")
    options = build_set_options(max_target_tokens=120, max_train_graphs=4)
    run_directory = tmp_path / "run"
    result = run_cli_process("--quiet", "train", "--out", run_directory, *options, env=environment)
    assert (result.returncode, result.stdout, result.stderr) == (0, f"{run_directory}\n", "")


def test_module_runs_from_checkout_without_installation():
    # -S disables an editable installation; PYTHONPATH restores the dependencies.
    result = subprocess.run(
        [sys.executable, "-S", *COMMAND[1:], "--version"],
        cwd=FIXTURES.parent.parent,
        env={"PYTHONPATH": sysconfig.get_path("purelib")},
        capture_output=True,
        text=True,
    )
    assert "version" in result.stdout, result.stderr
