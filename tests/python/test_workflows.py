import csv
import gc
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

PIPELINE = {"learner": "linear", "embedding": "pixels"}
CONFIG = PIPELINE | {
    "dataset": {"path": "photos"},
    "strategies": ["random", {"name": "coreset", "label": 'k-center, "greedy"'}],
    "budgets": [{"initial": 0, "query": 4, "rounds": 2}],
    "seeds": 2,
}


@pytest.fixture(autouse=True)
def photos(scratch):
    generator = np.random.default_rng(0)
    for split, image_count in (("train", 8), ("test", 3)):
        for channel, name in enumerate(["red", "green"]):
            directory = Path("photos", split, name)
            directory.mkdir(parents=True)
            for index in range(image_count):
                pixels = generator.integers(0, 100, (16, 16, 3), np.uint8)
                pixels[..., channel] += 150
                Image.fromarray(pixels).save(directory / f"{index}.png")


def test_embed_returns_what_the_command_writes(package, alba):
    flags = ("--model", "pixels", "--split", "test", "--set", "embedding.size=8")
    alba("embed", "--dataset", "photos", "--out", "E.npy", *flags)
    embeddings, ids = package.embed(
        Path("photos"), "pixels", split="test", return_ids=True, embedding__size=8
    )
    gc.collect()
    np.testing.assert_array_equal(embeddings, np.load("E.npy"))
    assert ids == [line.split("\t")[0] for line in Path("E.ids.txt").read_text().splitlines()]
    with pytest.raises(ValueError, match="`split` must be one of"):
        package.embed("photos", "pixels", split="validation")


def test_trained_classifier_predicts_as_the_command_does(package, alba):
    assert package.train("photos", labeled=10, out="m.safetensors", **PIPELINE)["accuracy"] == 1
    predictions = package.predict("m.safetensors", "photos/test")
    assert predictions == alba("predict", "m.safetensors", "photos/test")
    with pytest.raises(FileNotFoundError, match="absent"):
        package.predict("absent", "photos")


def test_train_reads_label_files(package):
    rows = [
        f"train/{name}/{index}.png,x,{name}\n" for name in ("red", "green") for index in range(3)
    ]
    Path("labels.csv").write_text("file,label,color\n" + "".join(rows))
    result = package.train(
        "photos", labels="labels.csv", label_column="color", classes=["red", "green"], **PIPELINE
    )
    assert result["labeled"] == 6


def test_run_returns_the_typed_rows_of_the_commands_csv(package, alba, capfd):
    records = package.run(CONFIG, "library", seeds=range(1, 3))
    assert capfd.readouterr() == ("", "")
    Path("config.json").write_text(json.dumps(CONFIG))
    alba("run", "config.json", "--out", "program")
    rows = csv.DictReader(Path("program/results.csv").read_text().splitlines())
    for record, row in zip(records, rows, strict=True):
        assert list(record) == list(row)
        assert {key: "" if value is None else str(value) for key, value in record.items()} == row
    assert records[0]["accuracy"] is None
    assert records[-1]["labeled"] == 8
    assert package.run("config.json", "library") == records


def test_exception_in_progress_callback_cancels_training(package):
    def raise_error(progress):
        raise LookupError(progress)

    with pytest.raises(LookupError) as error:
        package.train("photos", learner__epochs=100_000, progress=raise_error)
    progress = error.value.args[0]
    assert 0 < progress.done_count < progress.total_count
