import logging
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch


def test_options_and_seed_reach_the_strategy(package, select_with_program, embeddings, labels):
    parts = [{"strategy": "margin", "share": np.float32(0.5)}]
    indices = package.select("mix", 8, embeddings, labels=labels, seed=5, parts=parts, learner__c=2)
    flags = ("--set", 'parts=[{"strategy": "margin", "share": 0.5}]', "--set", "learner.c=2")
    assert indices.dtype == np.int64
    assert indices.tolist() == select_with_program(
        "mix", 8, *flags, seed=5, embeddings=embeddings, labels=labels
    )


@pytest.mark.parametrize(
    "convert",
    [
        *(
            np.dtype(code).type
            for code in ["f2", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1"]
        ),
        lambda array: array.astype(">f4"),
        lambda array: np.repeat(array, 2, 1)[:, ::2],
        lambda array: torch.tensor(array, dtype=torch.bfloat16),
        lambda array: torch.tensor(array, dtype=torch.float32, requires_grad=True),
        np.asfortranarray,
        np.ndarray.tolist,
    ],
)
def test_each_representation_selects_as_its_float32_values(package, embeddings, labels, convert):
    values = convert((4 * embeddings).astype(np.int8))
    floats = np.array(values if isinstance(values, list) else values.tolist(), np.float32)
    if not isinstance(values, list) and values.dtype == np.uint64:
        values, floats = values >> 32, (values >> 32).astype(np.float32)  # within the norm limit
    expected = package.select("coreset", 10, floats, labels=labels)
    assert package.select("coreset", 10, values, labels=labels).tolist() == expected.tolist()


@pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy])
def test_float32_embeddings_are_not_copied(package, convert, monkeypatch):
    array = np.ones((5000, 100), np.float32)
    library = package._binding.library
    select, addresses = library.alba_select, []

    def record_address(context, request, result):
        addresses.append(request.embeddings.data)
        return select(context, request, result)

    monkeypatch.setattr(library, "alba_select", record_address)
    package.select("random", 1, convert(array))
    assert addresses == [array.ctypes.data]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"strategy": "margn"}, 'the nearest is "margin"'),
        ({"strategy": "random\0"}, "null character"),
        ({"budget": 201, "strategy": "coreset"}, "only 200 are unlabelled"),
        ({"budget": -1}, "`budget` must be from 0"),
        ({"budget": 2**32 + 1}, "does not fit"),
        ({"threads": -1}, "`threads` must be from 0"),
        ({"delt": 0.5}, "delta"),
        ({"embeddings": None}, "give `embeddings`"),
        ({"embeddings": np.zeros((0, 4))}, "embeddings is 0 x 4"),
        ({"embeddings": 1.0}, "embeddings is a single number"),
        ({"embeddings": np.zeros(9 * [1])}, "rank 9"),
        ({"embeddings": np.full((5, 4), np.nan)}, "row 0 holds a NaN"),
        ({"labels": 200 * ["cat"]}, "the elements of labels"),
        ({"labels": [0, 1]}, "labels has 2 rows, and embeddings has 200"),
        ({"probs": np.ones((200, 3))}, "apply a softmax first"),
    ],
)
def test_bad_input_raises_value_error_and_prints_nothing(
    package, embeddings, capfd, arguments, message
):
    defaults = {"strategy": "probcover", "budget": 2, "embeddings": embeddings}
    with pytest.raises(ValueError, match=message):
        package.select(**defaults | arguments)
    assert capfd.readouterr() == ("", "")


def test_budget_of_zero_gives_an_empty_array(package, embeddings):
    assert package.select("coreset", 0, embeddings).shape == (0,)


def test_messages_reach_the_logger(package, embeddings, labels, caplog):
    with caplog.at_level(logging.INFO, "alba"):
        package.select("margin", 2, embeddings, labels=labels)
    assert "no `probs` given" in caplog.text


def test_concurrent_threads_give_the_serial_results(package, embeddings):
    def select(seed):
        return package.select("typiclust", 5, embeddings, seed=seed, threads=1).tolist()

    with ThreadPoolExecutor(2) as executor:
        assert list(executor.map(select, range(8))) == list(map(select, range(8)))
