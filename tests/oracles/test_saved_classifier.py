"""The PyTorch example of docs/labelling.md against `alba predict`, for each kind of classifier."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import transformers
from PIL import Image
from safetensors import safe_open
from samples import perturb_parameters, save, write_photos

ROOT = Path(__file__).resolve().parents[2]
LINEAR = "--set=learner=linear"
TRANSFORMER_SHAPE = {"hidden_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2}


@pytest.fixture
def check_predictions(alba, monkeypatch):
    """Trains with `flags`, and runs the manual's example on each of the photographs."""
    monkeypatch.syspath_prepend(ROOT / "tools/examples")
    manual = (ROOT / "docs/labelling.md").read_text()
    example = re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1]
    write_photos("photos", 6)
    # Transparency, an EXIF rotation and 12-bit samples change what the network sees.
    translucent = Image.open("photos/a/0.png")
    translucent.putalpha(150)
    translucent.save("photos/a/0.png")
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open("photos/b/1.png").save("photos/b/1.jpg", exif=exif)
    grey = np.array(Image.open("photos/a/2.png").convert("L"), np.uint16)
    Image.fromarray(grey * 16).save("photos/a/2.png")

    def check(*flags, tolerance=0.003):
        alba("train", "--dataset=photos", "--out=model.safetensors", *flags)
        variables = {}
        exec(example.replace("photo.jpg", "photos/b/1.jpg"), variables)
        model = variables["model"]
        for expected in alba("predict", "model.safetensors", "photos"):
            with torch.no_grad():
                logits = model(model.preprocess(Image.open(f"photos/{expected['file']}"))[None])
            probability, label = logits[0].softmax(0).max(0)
            assert model.classes[label] == expected["label"]
            assert probability.item() == pytest.approx(expected["probability"], abs=tolerance)

    return check


@pytest.mark.parametrize(
    ("depth", "stem"), [(18, "pooled"), (18, "full"), (34, "imagenet"), (50, "imagenet")]
)
def test_resnet(check_predictions, depth, stem):
    learner = {
        "model": f"resnet{depth}",
        "stem": stem,
        "size": 16,
        "epochs": 2,
        "batch": 3,
        "learning_rate": 0.001,
    }
    check_predictions(f"--set=learner={json.dumps(learner)}", tolerance=0.01)


@pytest.mark.parametrize(
    "embedding",
    [
        {"method": "pixels", "size": 9},
        {"method": "pixels", "grey": True},
        {"method": "gradients", "size": 18},
        {"method": "simclr", "size": 16, "epochs": 1},
    ],
)
def test_head_on_embedding(check_predictions, embedding):
    check_predictions(LINEAR, f"--set=embedding={json.dumps(embedding)}", tolerance=0.01)


def write_transformer(family, directory):
    config = getattr(transformers, f"{family}Config")(
        image_size=154, patch_size=14, intermediate_size=512, **TRANSFORMER_SHAPE
    )
    perturb_parameters(getattr(transformers, f"{family}Model")(config)).save_pretrained(directory)
    transformers.BitImageProcessor(size=80, crop_size=70).save_pretrained(directory)


@pytest.mark.parametrize(
    ("family", "size"),
    [("Dinov2", 70), ("Dinov2", 42), ("Dinov2WithRegisters", 42), ("ViT", 56)],
)
def test_head_on_transformers_model(check_predictions, family, size):
    write_transformer(family, "vit")
    check_predictions(LINEAR, "--set=embedding.model=./vit", f"--set=embedding.size={size}")


@pytest.mark.parametrize("has_config", [True, False])
def test_head_on_timm_model(check_predictions, has_config):
    arguments = {"img_size": 48, "embed_dim": 128, "depth": 2, "num_heads": 2}
    if has_config:
        arguments |= {"global_pool": "avg", "reg_tokens": 2, "act_layer": "silu"}
    model = perturb_parameters(timm.create_model("vit_small_patch16_224", **arguments))
    if has_config:
        timm.models.save_for_hf(model, "vit", model_args=arguments, safe_serialization=True)
    else:
        save(torch.nn.ModuleDict({"backbone": model}), "vit")
    check_predictions(LINEAR, "--set=embedding.model=./vit", "--set=embedding.size=32")


def test_head_on_hub_model_pins_its_commit(check_predictions, monkeypatch):
    commit = 40 * "a"
    cache = Path("huggingface/hub").resolve()
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(cache))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    write_transformer("Dinov2", "vit")
    shutil.copytree("vit", cache / f"models--owner--vit/snapshots/{commit}")
    (cache / "models--owner--vit/refs").mkdir()
    (cache / "models--owner--vit/refs/main").write_text(commit)
    check_predictions(LINEAR, "--set=embedding.model=owner/vit")
    with safe_open("model.safetensors", "pt") as file:
        assert json.loads(file.metadata()["alba"])["embedder_commit"] == commit
