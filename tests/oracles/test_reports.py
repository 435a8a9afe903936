"""An ablation's summary.csv against pandas and SciPy, and its report in Chromium."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import stats

LABEL = '=1+1, "a" <img src=x onerror=alert(1)>'
AXES = ["embedding.method", "learner.c"]
SERIES_KEYS = ["dataset", "strategy", "initial", "query", "round", *AXES]
CONFIG = {
    "dataset": "images",
    "learner": "linear",
    "grid": {"embedding.method": ["pixels", "gradients"], "learner.c": [0.1, 10, 1000]},
    "strategies": ["random", {"name": "margin", "label": LABEL}],
    "budgets": [{"initial": count, "query": count} for count in (4, 8, 16)],
    "seeds": 4,
}


@pytest.fixture
def ablation(alba):
    rng = np.random.default_rng(0)
    for index in range(150):
        pixels = rng.integers(0, 220, (12, 12), dtype=np.uint8)
        pixels[index % 3 :: 3] += 35
        Path(f"images/{index % 3}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(f"images/{index % 3}/{index}.png")
    Path("config.json").write_text(json.dumps(CONFIG))
    alba("run", "config.json", "--out=out")
    return Path("out").resolve()


def compute_power(effect_size, sample_size):
    distribution = stats.nct(sample_size - 1, effect_size * np.sqrt(sample_size))
    critical_t = stats.t.isf(0.025, sample_size - 1)
    return distribution.sf(critical_t) + np.nan_to_num(distribution.cdf(-critical_t))


def test_summary_matches_scipy(ablation):
    summary = pd.read_csv(ablation / "summary.csv")
    results = pd.read_csv(ablation / "results.csv")
    assert len(summary) == 6 * 2 * 3 * 2
    assert set(summary["strategy"]) == {"random", "'" + LABEL}
    assert summary["learner.c"].dtype == summary["p_value"].dtype == float
    accuracies = results.pivot(index=SERIES_KEYS, columns="seed", values="accuracy").sort_index()
    tested_count = 0
    for key, row in summary.set_index(SERIES_KEYS).iterrows():
        values = accuracies.loc[key]
        assert row["seed_count"] == 4
        assert row["mean"] == pytest.approx(values.mean(), abs=1e-5)
        assert row["standard_error"] == pytest.approx(values.sem(), abs=1e-5)
        gains = values - accuracies.loc[(key[0], row["baseline"], *key[2:])]
        if gains.std() < 1e-4 or abs(gains.mean()) < 1e-4:
            continue
        tested_count += 1
        assert row["gain"] == pytest.approx(gains.mean(), abs=1e-5)
        assert row["p_value"] == pytest.approx(stats.ttest_1samp(gains, 0).pvalue, abs=1e-3)
        assert row["p_value"] <= row["p_value_holm"]
        effect_size = abs(row["gain"]) / (2 * row["gain_standard_error"])
        seed_count = row["seeds_needed"]
        assert compute_power(effect_size, seed_count) > 0.7999
        assert seed_count == 2 or compute_power(effect_size, seed_count - 1) < 0.8001
    assert tested_count > 10


def test_report_shows_labels_as_text_within_each_plot(ablation, page):
    page.goto((ablation / "report.html").as_uri())
    assert page.locator("img").count() == 0
    overview = page.locator("table").first
    assert overview.locator("th").all_inner_texts() == ["strategy", *AXES, "4+4", "8+8", "16+16"]
    assert overview.get_by_text(LABEL, exact=True).count() == 6
    clipped_texts = page.evaluate("""() => [...document.querySelectorAll('svg text')]
        .filter(text => {
            const inner = text.getBoundingClientRect();
            const outer = text.ownerSVGElement.getBoundingClientRect();
            return inner.left < outer.left || inner.right > outer.right ||
                   inner.top < outer.top || inner.bottom > outer.bottom;
        }).map(text => text.textContent)""")
    assert clipped_texts == []
    plot_paths = list(ablation.glob("plots/*.png"))
    assert len(plot_paths) == page.locator("svg").count()
    for path in plot_paths:
        assert Image.open(path).convert("L").getextrema() == (0, 255)
