"""Decoding against Pillow, and augmentations against torchvision. Levels run from 0 to 255."""

import subprocess
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
import torch
from PIL import Image, ImageOps
from torchvision.transforms import InterpolationMode
from torchvision.transforms import functional as vision

pillow_heif.register_heif_opener()


def create_image(width=37, height=23):
    coarse = np.random.default_rng(0).integers(0, 256, (7, 9, 4), dtype=np.uint8)
    return Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC)


def convert_to_displayed(path):
    """Upright and over white. Pillow clips 16-bit grey, which a viewer scales."""
    image = ImageOps.exif_transpose(Image.open(path))
    if image.mode.startswith("I"):
        gray = np.asarray(image)
        shown = np.where(gray == image.info.get("transparency", -1), 255, gray >> 8)
        return shown[..., None].repeat(3, 2)
    layer = image.convert("RGBA")
    return np.asarray(Image.alpha_composite(Image.new("RGBA", image.size, "white"), layer))[..., :3]


def compute_max_difference(run_driver, path):
    run_driver("picture", file=str(path))
    return np.abs(np.load("pixels.npy") - convert_to_displayed(path))


FORMS = [
    ("RGB", "jpg", {}),
    ("L", "jpg", {}),
    ("CMYK", "jpg", {}),
    ("RGB", "jpg", {"progressive": True}),
    ("RGBA", "png", {}),
    ("LA", "png", {}),
    ("P", "png", {}),
    ("1", "png", {}),
    ("RGB", "bmp", {}),
    ("P", "gif", {}),
    ("RGB", "ppm", {}),
    ("L", "pgm", {}),
    ("RGB", "webp", {}),
    ("RGBA", "webp", {}),
    ("RGBA", "webp", {"lossless": True}),
    *[(mode, "tif", {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "RGBX", "CMYK")],
    ("RGB", "tif", {"big_tiff": True}),
    ("RGB", "avif", {}),
    ("L", "avif", {}),
    ("RGBA", "avif", {"subsampling": "4:4:4"}),
    ("RGBA", "avif", {"alpha_premultiplied": True}),
    ("RGB", "avif", {"range": "limited"}),
    ("RGB", "heic", {}),
    ("L", "heic", {}),
    ("RGBA", "heic", {"chroma": 444}),
    ("RGB", "heic", {"matrix_coefficients": 1, "full_range_flag": 0}),
    ("RGB", "heic", {"matrix_coefficients": 0, "chroma": 444, "quality": -1}),
]


@pytest.mark.parametrize("mode, suffix, options", FORMS)
def test_formats_decode_and_their_truncations_do_not(run_driver, tmp_path, mode, suffix, options):
    source = create_image() if "A" in mode else create_image().convert("RGB")
    source.convert(mode).save(f"image.{suffix}", **options)
    assert compute_max_difference(run_driver, f"image.{suffix}").max() <= 1
    whole = (tmp_path / f"image.{suffix}").read_bytes()
    (tmp_path / "cut").write_bytes(whole[: len(whole) * 9 // 10 - 20])
    with pytest.raises(subprocess.CalledProcessError):
        run_driver("picture", file="cut")


def test_a_pnm_with_few_levels_is_stretched(run_driver, tmp_path):
    (tmp_path / "image.pgm").write_bytes(b"P5\n# 3 levels?\n4 4\n15\n" + bytes(range(16)))
    assert compute_max_difference(run_driver, "image.pgm").max() == 0


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "heic", "avif"])
def test_exif_orientations(run_driver, orientation, suffix):
    exif = Image.Exif()
    exif[0x0112] = orientation
    create_image().convert("RGB").save(f"image.{suffix}", exif=exif)
    assert compute_max_difference(run_driver, f"image.{suffix}").max() <= 1


@pytest.mark.parametrize(
    ("mode", "compression"),
    [
        ("RGB", "tiff_lzw"),
        ("RGB", "tiff_adobe_deflate"),
        ("RGB", "packbits"),
        ("RGB", "jpeg"),
        ("YCbCr", "jpeg"),
        ("P", "tiff_lzw"),
        ("1", "group4"),
    ],
)
def test_compressed_tiff_matches_pillow(run_driver, mode, compression):
    create_image().convert("RGB").convert(mode).save("image.tif", compression=compression)
    assert compute_max_difference(run_driver, "image.tif").max() <= 1


@pytest.mark.parametrize("suffix", ["webp", "tif", "heic", "avif"])
def test_file_of_several_frames_gives_the_first(run_driver, suffix):
    first = create_image().convert("RGB")
    first.save(f"image.{suffix}", save_all=True, append_images=[ImageOps.invert(first)])
    assert Image.open(f"image.{suffix}").n_frames == 2
    assert compute_max_difference(run_driver, f"image.{suffix}").max() <= 1


def test_webp_frame_smaller_than_its_canvas_keeps_its_offset(run_driver):
    first = Image.new("RGBA", (64, 48))
    first.paste(create_image().convert("RGB"), (10, 6))
    first.save("image.webp", save_all=True, append_images=[first.rotate(180)], lossless=True)
    assert compute_max_difference(run_driver, "image.webp").max() == 0


def test_webp_canvas_above_the_pixel_limit_is_refused(run_driver, capfd):
    first = create_image().convert("RGB")
    first.save("image.webp", save_all=True, append_images=[ImageOps.invert(first)])
    content = bytearray(Path("image.webp").read_bytes())
    content[24:30] = 2 * (20_000 - 1).to_bytes(3, "little")
    Path("image.webp").write_bytes(content)
    with pytest.raises(subprocess.CalledProcessError):
        run_driver("picture", file="image.webp")
    assert "20000 x 20000 pixels is outside" in capfd.readouterr().err


@pytest.mark.parametrize("orientation", [1, 6])
def test_heic_grid_matches_pillow(run_driver, orientation):
    """Phones store a photograph as a grid of tiles."""
    exif = Image.Exif()
    exif[0x0112] = orientation
    create_image(200, 150).convert("RGB").save("image.heic", tile_size=64, exif=exif)
    assert b"grid" in Path("image.heic").read_bytes()
    assert compute_max_difference(run_driver, "image.heic").max() <= 1


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L"])
def test_10_bit_heic_matches_pillow(run_driver, mode):
    samples = np.asarray(create_image(64, 64).convert(mode)).astype(np.uint16) * 257
    pillow_heif.encode(f"{mode};16", (64, 64), samples.tobytes(), "image.heic")
    assert pillow_heif.open_heif("image.heic").info["bit_depth"] == 10
    assert compute_max_difference(run_driver, "image.heic").max() <= 2


def test_the_public_format_suites(run_driver, find_data_directory):
    paths = [
        path
        for path in find_data_directory("image-formats").rglob("*")
        if path.suffix.lower() in (".png", ".jpg", ".jpeg")
    ]
    assert len(paths) > 100
    max_error = {path.name: float(compute_max_difference(run_driver, path).max()) for path in paths}
    assert {name: level for name, level in max_error.items() if level > 1} == {}


@pytest.mark.parametrize("box", [(0, 0, 23, 37), (3, 5, 11, 14), (1, 2, 20, 9)])
@pytest.mark.parametrize("size, bicubic", [(8, False), (32, False), (8, True), (50, True)])
def test_resized_crop_and_flip(run_driver, box, size, bicubic):
    image = create_image().convert("RGB")
    image.save("image.png")
    run_driver("picture", file="image.png", box=box, size=size, bicubic=bicubic, mirrored=True)
    mode = InterpolationMode.BICUBIC if bicubic else InterpolationMode.BILINEAR
    expected = vision.hflip(vision.resized_crop(image, *box, [size, size], mode))
    assert np.abs(np.load("pixels.npy") - np.asarray(expected)).max() <= 1


CHANGES = [
    vision.adjust_brightness,
    vision.adjust_contrast,
    vision.adjust_saturation,
    vision.adjust_hue,
]


@pytest.mark.parametrize(
    "change, amount",
    [(0, 0.6), (0, 1.4), (1, 0.6), (1, 1.4), (2, 0), (2, 1.4), (3, -0.1), (3, 0.1), (3, 0.5)],
)
def test_color_changes_match_torchvision(run_driver, change, amount):
    image = create_image().convert("RGB")
    image.paste("grey", (0, 0, 4, 4))
    image.save("image.png")
    run_driver("picture", file="image.png", change=change, amount=amount)
    expected = 255 * CHANGES[change](vision.to_tensor(image), amount).permute(1, 2, 0)
    assert (torch.from_numpy(np.load("pixels.npy")) - expected).abs().max() < 0.01
