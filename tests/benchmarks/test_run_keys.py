"""Suite run directories keep their names across releases, so stored rows are reused."""

from pathlib import Path

import pytest
from pydantic import create_model

from grasame_dgl.benchmarks import fusion, suite
from grasame_dgl.benchmarks.catalogue import Request, create_runner
from grasame_dgl.graph_to_text.settings import GraphToTextSettings
from grasame_dgl.storage.migrations import FORMAT_VERSION, MIGRATIONS, Migration

# The first row's scores file, as version 0.3.0 names it for `--data demo --scale smoke`.
RELEASED_SCORES_PATHS = {
    "graph": Path("results/runs/lora-sage-9f7cb44784e6/outputs/suite-2d1ad684efce.json"),
    "bert-mk": Path("results/runs/bert-mk-488f2659b8c2/none-123/outputs/test.json"),
}

pytestmark = pytest.mark.parametrize("suite_name", RELEASED_SCORES_PATHS)


def get_first_scores_path(suite_name, **settings):
    if suite_name == "bert-mk":  # Its current defaults differ from the behavior of 0.3.0.
        settings = dict(MIGRATIONS[4].added_settings["task"]) | settings
    request = Request(Path("results"), "demo", scale="smoke", settings=settings)
    return create_runner(suite_name, request).jobs[0].scores_path


@pytest.fixture
def add_setting(monkeypatch):
    """A function that simulates a release which adds `new_setting`; older runs migrate to 0."""

    def add_setting_with_default(default):
        def extend_schema(schema):
            return create_model("Extended", __base__=schema, new_setting=(int, default))

        added_settings = {kind: {"new_setting": 0} for kind in ("graph-to-text", "task")}
        monkeypatch.setitem(MIGRATIONS, FORMAT_VERSION + 1, Migration({}, added_settings))
        monkeypatch.setattr(
            fusion, "FusionSuiteSettings", extend_schema(fusion.FusionSuiteSettings)
        )
        monkeypatch.setattr(
            "grasame_dgl.graph_to_text.job.GraphToTextSettings", extend_schema(GraphToTextSettings)
        )
        row = suite.SuiteRow(name="row")
        assert suite.Scale.load("smoke").resolve_settings(row, {}).new_setting == default

    return add_setting_with_default


def test_scores_path_equals_that_of_release_0_3_0(suite_name):
    assert get_first_scores_path(suite_name) == RELEASED_SCORES_PATHS[suite_name]


def test_scores_path_changes_with_existing_setting(suite_name):
    assert get_first_scores_path(suite_name, clip=0.5) != RELEASED_SCORES_PATHS[suite_name]


def test_new_setting_keeps_scores_path_unless_overridden(suite_name, add_setting):
    add_setting(default=0)
    assert get_first_scores_path(suite_name) == RELEASED_SCORES_PATHS[suite_name]
    assert get_first_scores_path(suite_name, new_setting=1) != RELEASED_SCORES_PATHS[suite_name]


def test_new_setting_changes_scores_path_when_default_changes_behavior(suite_name, add_setting):
    add_setting(default=1)
    assert get_first_scores_path(suite_name) != RELEASED_SCORES_PATHS[suite_name]
    assert get_first_scores_path(suite_name, new_setting=0) == RELEASED_SCORES_PATHS[suite_name]
