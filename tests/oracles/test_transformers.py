"""Embeddings against timm's and transformers', from the image file on."""

import copy
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import timm
import torch
import torch.nn.functional as F
import transformers
from PIL import Image
from samples import perturb_parameters, save, write_photos
from torch import nn


def check_embeddings(alba, size, expected, *flags):
    for precision in ("f32", "auto"):
        alba(
            "embed",
            "--dataset=photos",
            "--model=./model",
            "--out=E.npy",
            f"--set=embedding.size={size}",
            f"--set=precision={precision}",
            *flags,
        )
        assert (torch.from_numpy(np.load("E.npy")) * F.normalize(expected)).sum(1).min() > 0.9999


@pytest.mark.parametrize("size", [32, 48, 80])
def test_vit_in_timms_layout(alba, size):
    paths = write_photos("photos", 5)
    model = perturb_parameters(
        timm.create_model(
            "vit_small_patch16_224",
            img_size=48,
            embed_dim=128,
            depth=3,
            num_heads=2,
            num_classes=0,
            dynamic_img_size=True,
        )
    )
    config = {
        "input_size": [3, size, size],
        "interpolation": "bicubic",
        "crop_pct": 0.9,
        "mean": [0.4, 0.5, 0.6],
        "std": [0.2, 0.3, 0.25],
    }
    Path("model").mkdir()
    Path("model/config.json").write_text(json.dumps({"pretrained_cfg": config}))
    save(model, "model/model.safetensors")
    prepare = timm.data.create_transform(**config)
    check_embeddings(alba, size, model(torch.stack([prepare(Image.open(path)) for path in paths])))


@pytest.mark.parametrize("size", [28, 98])
def test_dinov2_in_transformers_layout(alba, size):
    paths = write_photos("photos", 5)
    config = transformers.Dinov2Config(
        hidden_size=128, num_hidden_layers=3, num_attention_heads=2, image_size=70, patch_size=14
    )
    model = perturb_parameters(transformers.Dinov2Model(config))
    model.save_pretrained("model")
    prepare = transformers.BitImageProcessor(
        size={"shortest_edge": size * 8 // 7}, crop_size={"height": size, "width": size}
    )
    prepare.save_pretrained("model")
    pixels = prepare([Image.open(path) for path in paths], return_tensors="pt")
    check_embeddings(alba, size, model(**pixels).pooler_output)


def test_smooth_positions_go_through_the_models_own_size(alba):
    paths = write_photos("photos", 5)
    config = transformers.Dinov2Config(
        hidden_size=128, num_hidden_layers=2, num_attention_heads=2, image_size=154, patch_size=14
    )
    model = perturb_parameters(transformers.Dinov2Model(config))
    model.save_pretrained("model")
    prepare = transformers.BitImageProcessor(
        size={"shortest_edge": 70}, crop_size={"height": 70, "width": 70}
    )
    prepare.save_pretrained("model")
    small = {"size": {"shortest_edge": 42}, "crop_size": {"height": 42, "width": 42}}
    pixels = prepare([Image.open(path) for path in paths], return_tensors="pt", **small)
    check_embeddings(alba, 42, model(**pixels).pooler_output, "--set=embedding.smooth=false")
    first, rest = model.embeddings.position_embeddings.detach().split([1, 121], 1)
    grid = F.interpolate(rest.mT.reshape(1, 128, 11, 11), 5, mode="bicubic")
    grid = F.interpolate(grid, 3, mode="bicubic", antialias=True)
    model.embeddings.position_embeddings = nn.Parameter(torch.cat([first, grid.flatten(2).mT], 1))
    check_embeddings(alba, 42, model(**pixels).pooler_output, "--set=embedding.smooth=true")
    check_embeddings(alba, 42, model(**pixels).pooler_output)


def save_small_dinov2(**overrides):
    config = transformers.Dinov2Config(
        hidden_size=128, num_hidden_layers=2, num_attention_heads=2, **overrides
    )
    model = perturb_parameters(transformers.Dinov2Model(config))
    model.save_pretrained("model")
    return model


def test_saved_classifier_keeps_its_position_resizing(alba):
    write_photos("photos", 6)
    save_small_dinov2(image_size=280)
    train = ["train", "--dataset=photos", "--set=learner=linear", "--set=embedding.model=./model"]
    alba(*train, "--set=embedding.size=42", "--out=smooth")
    alba(*train, "--set=embedding.size=42", "--set=embedding.smooth=false", "--out=plain")
    with safetensors.safe_open("smooth", "pt") as file:
        assert json.loads(file.metadata()["alba"])["embedding"]["smooth"] is True
    with safetensors.safe_open("plain", "pt") as file:
        description = json.loads(file.metadata()["alba"])
    del description["embedding"]["smooth"]
    tensors = safetensors.torch.load_file("plain")
    safetensors.torch.save_file(tensors, "implicit", {"alba": json.dumps(description)})
    assert alba("predict", "implicit", "photos") == alba("predict", "plain", "photos")


@pytest.mark.parametrize(
    "overrides",
    [
        {"do_normalize": False},
        {"do_rescale": False, "image_mean": [120] * 3, "image_std": [60] * 3},
        {"rescale_factor": 1 / 127.5, "resample": 2},
    ],
)
def test_applied_config_keys_match_transformers(alba, overrides):
    paths = write_photos("photos", 5)
    model = save_small_dinov2(image_size=56, layer_norm_eps=0.5)
    prepare = transformers.BitImageProcessor(size=64, crop_size=56, **overrides)
    prepare.save_pretrained("model")
    pixels = prepare([Image.open(path) for path in paths], return_tensors="pt")
    check_embeddings(alba, 56, model(**pixels).pooler_output)


@pytest.mark.parametrize(
    ("architecture", "arguments"),
    [
        ("vit_small_patch14_dinov2", {"img_size": 56, "depth": 2}),
        ("vit_small_patch16_224.dino", {"depth": 1}),
        ("vit_small_patch14_reg4_dinov2", {"img_size": 56, "depth": 2}),
        ("deit3_small_patch16_224", {"img_size": 48, "depth": 1}),
        ("resnet18", {}),
    ],
)
@torch.no_grad()
def test_model_exported_by_timm_matches_timm(alba, architecture, arguments):
    paths = write_photos("photos", 3)
    model = timm.create_model(architecture, **arguments).eval()
    timm.models._hub.save_for_hf(model, "model", safe_serialization=True)
    model = timm.create_model("local-dir:model", pretrained=True, num_classes=0).eval()
    config = timm.data.resolve_model_data_config(model)
    prepare = timm.data.create_transform(**config)
    expected = model(torch.stack([prepare(Image.open(path)) for path in paths]))
    check_embeddings(alba, config["input_size"][1], expected)


def export_timm_model(model, **preprocessing):
    """Saves `model` as ./model, and returns timm's embeddings of ./photos with that directory."""
    paths = sorted(Path("photos").rglob("*.png")) or write_photos("photos", 3)
    model.pretrained_cfg.update(preprocessing)
    timm.models._hub.save_for_hf(model, "model", safe_serialization=True)
    model = timm.create_model("local-dir:model", pretrained=True, num_classes=0).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    return model(torch.stack([prepare(Image.open(path)) for path in paths]))


def create_small_timm_vit(**arguments):
    shape = {"img_size": 48, "embed_dim": 128, "depth": 2, "num_heads": 2}
    return perturb_parameters(timm.create_model("vit_small_patch16_224", **shape, **arguments))


@pytest.mark.parametrize(
    "arguments",
    [
        {"global_pool": "avg"},
        {"global_pool": "avg", "fc_norm": False},
        {"global_pool": "avg", "reg_tokens": 2, "pool_include_prefix": True},
        {"global_pool": "max", "reg_tokens": 2, "no_embed_class": True},
        {"global_pool": "avgmax", "fc_norm": False},
        {"fc_norm": True},
    ],
    ids=str,
)
def test_pooling_matches_timm(alba, arguments):
    check_embeddings(alba, 48, export_timm_model(create_small_timm_vit(**arguments)))


@pytest.mark.parametrize("activation", ["gelu", "gelu_tanh", "quick_gelu", "silu", "relu"])
def test_activation_matches_timm(alba, activation):
    """The forms of GELU differ little, so the images are not resized and the limit is tight."""
    model = create_small_timm_vit(act_layer=activation)
    for path in write_photos("photos", 3):
        Image.open(path).resize((48, 48)).save(path)
    expected = F.normalize(export_timm_model(model, crop_pct=1.0)).detach()
    alba("embed", "--dataset=photos", "--model=./model", "--out=E.npy", "--set=precision=f32")
    np.testing.assert_allclose(np.load("E.npy"), expected, atol=2e-6, rtol=0)


@pytest.mark.parametrize("crop_fraction", [1.0, 0.8])
def test_squash_matches_timm(alba, crop_fraction):
    model = create_small_timm_vit()
    check_embeddings(alba, 48, export_timm_model(model, crop_mode="squash", crop_pct=crop_fraction))


@pytest.mark.parametrize(
    "activation", ["gelu_new", "gelu_pytorch_tanh", "quick_gelu", "swish", "relu"]
)
def test_activation_matches_transformers(alba, activation):
    paths = write_photos("photos", 3)
    model = save_small_dinov2(image_size=56, hidden_act=activation)
    prepare = transformers.BitImageProcessor(size=64, crop_size=56)
    prepare.save_pretrained("model")
    pixels = prepare([Image.open(path) for path in paths], return_tensors="pt")
    check_embeddings(alba, 56, model(**pixels).pooler_output)


@pytest.mark.parametrize(
    ("class_name", "settings"),
    [
        ("Bit", {"size": {"height": 56, "width": 56}, "do_center_crop": False}),
        ("Bit", {"size": {"height": 67, "width": 67}, "crop_size": 56}),
        ("ViT", {"size": 56}),
        ("DeiT", {"size": 64, "crop_size": 56}),
    ],
)
def test_resize_to_square_matches_transformers(alba, class_name, settings):
    paths = write_photos("photos", 3)
    model = save_small_dinov2(image_size=56)
    # Only the given keys are written, so that the defaults of each class are tested.
    settings = settings | {
        "image_processor_type": f"{class_name}ImageProcessor",
        "image_mean": [0.4] * 3,
        "image_std": [0.3] * 3,
    }
    Path("model/preprocessor_config.json").write_text(json.dumps(settings))
    prepare = transformers.AutoImageProcessor.from_pretrained("model")
    pixels = prepare([Image.open(path) for path in paths], return_tensors="pt")
    check_embeddings(alba, 56, model(**pixels).pooler_output)


def test_shortest_edge_without_crop_needs_square_images(alba, capfd):
    paths = write_photos("photos", 3)
    model = save_small_dinov2(image_size=56)
    prepare = transformers.BitImageProcessor(size=56, crop_size=28, do_center_crop=False)
    prepare.save_pretrained("model")
    with pytest.raises(subprocess.CalledProcessError):
        alba("embed", "--dataset=photos", "--model=./model", "--out=E.npy")
    assert "do_center_crop" in capfd.readouterr().err
    for path in paths:
        Image.open(path).resize((70, 70)).save(path)
    pixels = prepare([Image.open(path) for path in paths], return_tensors="pt")
    check_embeddings(alba, 56, model(**pixels).pooler_output)


@pytest.mark.parametrize("family", ["ViT", "Dinov2", "Dinov2WithRegisters"])
def test_transformers_classifier_gives_its_backbones_class_token(alba, family):
    """Its tensors have the backbone's prefix, in a saved file and in the state_dict."""
    paths = write_photos("photos", 3)
    config = getattr(transformers, f"{family}Config")(
        hidden_size=128, num_hidden_layers=2, num_attention_heads=2, image_size=80, patch_size=16
    )
    model = perturb_parameters(getattr(transformers, f"{family}ForImageClassification")(config))
    model.save_pretrained("model")
    prepare = transformers.ViTImageProcessor(size=48)
    prepare.save_pretrained("model")
    pixels = prepare([Image.open(path) for path in paths], return_tensors="pt")
    expected = model.base_model(**pixels, interpolate_pos_encoding=True).last_hidden_state[:, 0]
    check_embeddings(alba, 48, expected)
    save(model, "model/model.safetensors")
    check_embeddings(alba, 48, expected)


@pytest.mark.parametrize("architecture", ["vit", "resnet18"])
def test_wrapped_network_loads_unless_there_are_two(alba, capfd, architecture):
    backbone = create_small_timm_vit() if architecture == "vit" else timm.create_model(architecture)
    expected = export_timm_model(backbone, input_size=(3, 48, 48))
    wrapper = nn.ModuleDict({"student": backbone, "projection": nn.Linear(2, 2)})
    save(nn.ModuleDict({"module": wrapper}), "model/model.safetensors")
    check_embeddings(alba, 48, expected)
    wrapper["teacher"] = copy.deepcopy(backbone)
    save(wrapper, "model/model.safetensors")
    with pytest.raises(subprocess.CalledProcessError):
        alba("embed", "--dataset=photos", "--model=./model", "--out=E.npy")
    assert '"student." and "teacher."' in capfd.readouterr().err


def test_checksum_survives_saving_with_safetensors(alba, capfd):
    write_photos("photos", 4)
    alba("pretrain", "--dataset=photos", "--set=embedding.epochs=0", "--out=original")
    with safetensors.safe_open("original", "pt") as file:
        metadata = file.metadata()
    tensors = safetensors.torch.load_file("original")
    embed = ["embed", "--dataset=photos", "--model=copy.safetensors", "--out=E.npy"]
    safetensors.torch.save_file(tensors, "copy.safetensors", metadata)
    alba(*embed)
    tensors["bn1.bias"] += 1
    safetensors.torch.save_file(tensors, "copy.safetensors", metadata)
    with pytest.raises(subprocess.CalledProcessError):
        alba(*embed)
    assert "checksum" in capfd.readouterr().err


def test_models_that_only_resemble_ours_are_refused(alba, capfd):
    write_photos("photos", 6)
    save(timm.create_model("resnet101"), "deeper.safetensors")
    config = transformers.Dinov2Config(hidden_size=128, num_hidden_layers=1, num_attention_heads=4)
    transformers.Dinov2Model(config).save_pretrained("narrow")
    for cause, *argv in [
        ("plain ResNet-50", "train", "--set=learner.weights=deeper.safetensors"),
        ("plain ResNet-50", "embed", "--model=deeper.safetensors", "--out=E.npy"),
        ("heads of 64", "embed", "--model=./narrow", "--out=E.npy"),
    ]:
        with pytest.raises(subprocess.CalledProcessError):
            alba(*argv, "--dataset=photos")
        assert cause in capfd.readouterr().err


@pytest.mark.parametrize(
    "layer_type, hidden_sizes",
    [("basic", [64, 128, 256, 512]), ("bottleneck", [256, 512, 1024, 2048])],
)
@torch.no_grad()
def test_resnet_in_the_layout_of_transformers(alba, layer_type, hidden_sizes):
    paths = write_photos("photos", 2)
    config = transformers.ResNetConfig(layer_type=layer_type, hidden_sizes=hidden_sizes)
    model = transformers.ResNetForImageClassification(config).eval()
    model.save_pretrained("model")
    processor = transformers.ConvNextImageProcessor(size={"shortest_edge": 64}, crop_pct=0.8)
    processor.save_pretrained("model")
    alba("embed", "--dataset=photos", "--model=./model", "--out=E.npy", "--set=precision=f32")
    images = [Image.open(path).convert("RGB") for path in sorted(paths)]
    expected = model.resnet(**processor(images, return_tensors="pt")).pooler_output.flatten(1)
    assert (torch.from_numpy(np.load("E.npy")) * F.normalize(expected)).sum(1).min() > 0.9999


@pytest.mark.parametrize(
    "name",
    [
        "facebook/dinov2-small",
        "timm/vit_small_patch16_224.dino",
        "timm/resnet18.a1_in1k",
        "timm/resnet50.a1_in1k",
        "microsoft/resnet-50",
    ],
)
@torch.no_grad()
def test_pretrained_models_on_real_photographs(alba, find_data_directory, name):
    directory, photos = (
        find_data_directory(f"models/{name}"),
        find_data_directory("imagenet50-samples"),
    )
    rows = {}
    for precision in ("f32", "auto", "bf16", "int8"):
        flags = [f"--dataset={photos}", f"--model={directory}", f"--set=precision={precision}"]
        alba("embed", "--out=E.npy", *flags)
        rows[precision] = torch.from_numpy(np.load("E.npy"))
    ids = [line.split("\t")[0] for line in Path("E.ids.txt").read_text().splitlines()]
    images = [Image.open(photos / file).convert("RGB") for file in ids]
    if name.startswith("timm"):
        model = timm.create_model(f"local-dir:{directory}", pretrained=True, num_classes=0).eval()
        prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
        expected = model(torch.stack([prepare(image) for image in images]))
    else:
        pixels = transformers.AutoImageProcessor.from_pretrained(directory)(
            images, return_tensors="pt"
        )
        expected = transformers.AutoModel.from_pretrained(directory)(
            **pixels
        ).pooler_output.flatten(1)
    for precision, actual in rows.items():
        minimum = (actual * F.normalize(expected)).sum(1).min()
        print(f"{name}, {precision}: the least cosine of {len(ids)} is {minimum:.6f}")
        assert minimum > (0.999 if precision == "f32" else 0.99)
