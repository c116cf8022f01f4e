import json
import shutil

import pytest
from support import FIXTURES

import grasame_dgl
from grasame_dgl.graph_to_text.evaluation import Evaluator
from grasame_dgl.graph_to_text.run import GraphToTextRun
from grasame_dgl.viz.run_report import write_run_report


def test_datasets_with_equal_names_keep_separate_outputs(tiny_run, tmp_path):
    run = GraphToTextRun.open(shutil.copytree(tiny_run, tmp_path / "run"))

    def evaluate_city(city):
        path = tmp_path / city / "test.csv"
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"head,relation,tail,text\n{city},country,Peru,{city} is in Peru.\n")
        evaluator = Evaluator(grasame_dgl.open_corpus(path), metrics=["bleu"])
        output = evaluator.generate_hypotheses(run, {"verify": False, "max_target_tokens": 8})
        evaluator.build_report([output])
        return output.saved_path

    paths = [evaluate_city(city) for city in ("Lima", "Cusco", "Lima", "Cusco")]
    assert paths[:2] == paths[2:]
    heads = [json.loads(path.with_suffix(".jsonl").read_text())["triples"][0][0] for path in paths]
    assert heads[:2] == ["Lima", "Cusco"]
    assert len(list((tmp_path / "run/outputs").glob("*.texts.*.json"))) == 2


def test_wrong_sign_date_and_unit_are_reported(scripted_checker):
    cases = [
        (("Lake Vostok", "temperature", "-3"), "The temperature of Lake Vostok is {}.", "-3", "3"),
        (("Ines", "birthDate", "1984-06-07"), "Ines was born on {} 1984.", "7 June", "6 July"),
        (("The parcel", "weight", "12 kg"), "The weight of the parcel is 12 {}.", "kg", "g"),
    ]
    graphs = [
        {"triples": [triple], "references": [pattern.format(correct)]}
        for triple, pattern, correct, _ in cases
    ]
    texts = [pattern.format(wrong) for _, pattern, _, wrong in cases]
    evaluator = Evaluator(grasame_dgl.open_corpus(graphs), metrics=["bleu"], verify=True)
    report = evaluator.build_report([evaluator.load_hypotheses(texts)])
    assert report["verification"]["rates"]["triples_wrong_value"] == 100
    assert {case["text"] for case in report["verification"]["rejected"]} == set(texts)


@pytest.mark.parametrize(("text", "is_listed"), [("Lima is in Peru.", False), ("Lima.", True)])
def test_run_report_lists_only_texts_with_errors(tmp_path, text, is_listed):
    run_directory = shutil.copytree(FIXTURES / "format-1/run", tmp_path / "run")
    record = {"triples": [["Lima", "country", "Peru"]], "references": ["Lima is in Peru."]}
    (run_directory / "outputs/dev.jsonl").write_text(json.dumps(record | {"text": text}) + "\n")
    assert ("least faithful" in write_run_report(run_directory).read_text()) == is_listed
