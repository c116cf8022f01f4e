"""The `serve` benchmark, which also tests the `serve` command with a real model."""

import json


def test_server_returns_same_texts_as_batch_generation(run_cli, tiny_run, tmp_path):
    settings = [f"run={tiny_run}", "verify=false", "max_target_tokens=12", "requests=40"]
    arguments = ["benchmark", "serve", "--scale=smoke", *(f"--set={item}" for item in settings)]
    assert "Not run" in run_cli(*arguments, "--dry-run").stdout
    output = run_cli(*arguments).stdout
    result = json.loads((tmp_path / "results/serve-smoke.json").read_text())
    assert (result["failed_requests"], result["mismatched_responses"]) == (0, 0)
    assert [count for count, _ in result["resident_megabytes"]] == list(range(0, 41, 4))
    assert f"{result['server_rate'] / result['batch_rate']:.0%}" in output
