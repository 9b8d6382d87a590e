"""Tables of n rows. Another seed or size gives another input of the same kind.

The photographs and the stereo scan are bundled with scikit-image and scikit-learn, as are the small tables.
Fashion-MNIST (Xiao, Rasul and Vollgraf 2017) comes from Debian's dataset-fashion-mnist, or from the folder that
FASHION_MNIST names.
"""

import gzip
import itertools
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

PHOTOS = ("astronaut", "chelsea", "coffee", "hubble_deep_field", "immunohistochemistry", "retina", "rocket")


def photos() -> list[np.ndarray]:
    import skimage.data

    return [getattr(skimage.data, name)() for name in PHOTOS]


def grey_photos() -> list[np.ndarray]:
    import skimage.data

    return [getattr(skimage.data, name)() for name in ("camera", "brick", "grass", "gravel", "moon", "cell")]


def fashion_file(name: str, header: int) -> np.ndarray:
    folder = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
    return np.frombuffer(gzip.decompress((folder / f"{name}-ubyte.gz").read_bytes()), np.uint8, offset=header)


def patches25(n: int, rng: np.random.Generator) -> np.ndarray:
    """Real data, very uneven density, with duplicates: 5x5 grey patches of photographs."""
    greys = [photo @ np.array([0.2125, 0.7154, 0.0721], np.float32) for photo in photos()]
    every = np.concatenate([np.lib.stride_tricks.sliding_window_view(g, (5, 5)).reshape(-1, 25) for g in greys])
    return every[rng.choice(len(every), n, replace=False)]


def colours32(n: int, rng: np.random.Generator) -> np.ndarray:
    """Real data: 8 hue x 4 saturation histograms of crops, the recipe of the Corel image features."""
    import skimage.color

    hsv = [skimage.color.rgb2hsv(photo) for photo in photos()]
    bins = [np.minimum(p[..., 0] * 8, 7).astype(int) * 4 + np.minimum(p[..., 1] * 4, 3).astype(int) for p in hsv]
    rows = []
    for photo in (bins[i] for i in rng.integers(len(bins), size=n)):
        y, x = (rng.integers(side - 48) for side in photo.shape)
        rows.append(np.bincount(photo[y : y + 48, x : x + 48].ravel(), minlength=32) / 48**2)
    return np.array(rows)


def wide423(n: int, rng: np.random.Generator) -> np.ndarray:
    """Real data: the 423 most variable Fashion-MNIST pixels, standardised."""
    images = fashion_file("train-images-idx3", 16).reshape(-1, 784).astype(np.float32)
    rows = images[:, np.sort(np.argsort(images.var(axis=0))[-423:])][rng.choice(len(images), n, replace=False)]
    return (rows - rows.mean(axis=0)) / rows.std(axis=0)


def noise25(n: int, rng: np.random.Generator) -> np.ndarray:
    """The worst case for every index and bound: independent normal columns."""
    return rng.standard_normal((n, 25), np.float32)


def plane2(n: int, rng: np.random.Generator) -> np.ndarray:
    """Twenty overlapping clouds in the plane; row i belongs to cloud i % 20, whatever the seed."""
    centres = np.random.default_rng(0).uniform(0, 100, (20, 2))
    return centres[np.arange(n) % 20] + 4 * rng.standard_normal((n, 2))


def axes50(n: int, rng: np.random.Generator) -> np.ndarray:
    """Real data, in the manner of single-cell tables: 50 principal coordinates of shifted Fashion-MNIST images."""
    images = fashion_file("train-images-idx3", 16).reshape(-1, 28, 28)
    flat = images.reshape(-1, 784).astype(np.float32)
    axes = np.linalg.eigh(np.cov(flat, rowvar=False))[1][:, :-51:-1].astype(np.float32)
    shifts = sorted(itertools.product(range(-2, 3), repeat=2), key=lambda shift: np.hypot(shift[0], shift[1]))
    parts = [np.roll(images, shift, (1, 2)).reshape(-1, 784) @ axes for shift in shifts[: -(-n // len(images))]]
    return rng.permutation(np.concatenate(parts))[:n] / 255


def topics(n: int, rng: np.random.Generator, columns: int) -> np.ndarray:
    """In the manner of a UMAP layout: 300 stretched clouds of very unequal size, and a tenth of noise."""
    share = 1 / np.arange(1, 301)
    topic = rng.choice(300, n, p=share / share.sum())
    shapes = rng.standard_normal((300, columns, columns)) * rng.uniform(0.02, 0.15, (300, 1, 1))
    centres = rng.uniform(0, 10, (300, columns))
    rows = centres[topic] + np.einsum("nij,nj->ni", shapes[topic], rng.standard_normal((n, columns)))
    is_noise = rng.random(n) < 0.1
    rows[is_noise] = rng.uniform(0, 10, (is_noise.sum(), columns))
    return rows


def topics5(n: int, rng: np.random.Generator) -> np.ndarray:
    return topics(n, rng, 5)


def textures(n: int, rng: np.random.Generator, columns: int) -> np.ndarray:
    """Real data: patches of grey photographs, as whole numbers up to 255."""
    side = int(np.ceil(columns**0.5))
    windows = [np.lib.stride_tricks.sliding_window_view(photo, (side, side)) for photo in grey_photos()]
    drawn = [w[tuple(rng.integers(w.shape[:2], size=(n // len(windows) + 1, 2)).T)] for w in windows]
    return rng.permutation(np.concatenate(drawn))[:n].reshape(n, -1)[:, :columns]


def pixels(n: int, rng: np.random.Generator) -> np.ndarray:
    """Real data, mostly duplicates: the red, green and blue of two photographs."""
    from sklearn.datasets import load_sample_images

    return rng.choice(np.concatenate(load_sample_images().images).reshape(-1, 3), n, replace=False)


def scan(n: int, rng: np.random.Generator) -> np.ndarray:
    """Real data: points on surfaces in space, from a stereo scan of a motorcycle (Middlebury 2014)."""
    import skimage.data

    disparity = skimage.data.stereo_motorcycle()[2].astype(float)
    y, x = np.nonzero(np.isfinite(disparity))
    rays = np.c_[x - x.mean(), y - y.mean(), np.full(len(x), 1000)]
    return rng.choice(rays * 200 / (disparity[y, x, None] + 30), n, replace=False)


def bundled(name: str) -> Callable[..., np.ndarray]:
    def make(n: int, rng: np.random.Generator) -> np.ndarray:
        import sklearn.datasets

        return rng.permutation(getattr(sklearn.datasets, f"load_{name}")().data)[:n]

    return make


def blobs(n: int, rng: np.random.Generator, columns: int) -> np.ndarray:
    """Thirty clouds of unequal widths, which lie in the same places whatever the seed."""
    places = np.random.default_rng(columns)
    centres, widths = places.uniform(-10, 10, (30, columns)), places.uniform(0.5, 3, (30, 1))
    cloud = rng.integers(30, size=n)
    return centres[cloud] + widths[cloud] * rng.standard_normal((n, columns))


def noise(n: int, rng: np.random.Generator, columns: int) -> np.ndarray:
    return rng.standard_normal((n, columns))


def embeddings(n: int, rng: np.random.Generator, columns: int) -> np.ndarray:
    """In the manner of a language model's vectors: variance falls slowly along axes that are not the columns."""
    axes = np.linalg.qr(np.random.default_rng(columns).standard_normal((columns, columns)))[0]
    return (rng.standard_normal((n, columns)) / np.sqrt(np.arange(1, columns + 1))) @ axes


def places(n: int, rng: np.random.Generator) -> np.ndarray:
    """Latitudes and longitudes about a thousand towns of unequal sizes."""
    towns = np.random.default_rng(0).uniform((-55, -170), (70, 170), (1000, 2))
    return towns[(1000 * rng.random(n) ** 3).astype(int)] + 0.5 * rng.standard_normal((n, 2))


def islands(n: int, rng: np.random.Generator, columns: int) -> np.ndarray:
    """Five clouds of noise, ten thousand times as far apart as they are wide."""
    return 1e4 * rng.standard_normal((5, columns))[np.arange(n) % 5] + noise(n, rng, columns)


def line(n: int, rng: np.random.Generator) -> np.ndarray:
    """Equal steps along a line in the plane, so that every distance is tied."""
    return np.outer(rng.permutation(n), (3, 4))


def widening(n: int, rng: np.random.Generator) -> np.ndarray:
    """A chain in the plane whose steps grow, so that only its first two rows are each other's nearest."""
    return np.outer(rng.permutation(n) ** 2, (0.6, 0.8))


def equal(n: int, rng: np.random.Generator, columns: int) -> np.ndarray:
    return np.tile(noise(1, rng, columns), (n, 1))


def fashion784(part: str) -> np.ndarray:
    """Real data: the images of Fashion-MNIST's part "train" or "test"."""
    prefix = {"train": "train", "test": "t10k"}[part]
    return fashion_file(f"{prefix}-images-idx3", 16).reshape(-1, 784).astype(np.float32) / 255


MAKERS: dict[str, Callable[..., np.ndarray]] = {
    **{make.__name__: make for make in (patches25, colours32, wide423, noise25, plane2, textures, pixels, scan)},
    **{make.__name__: make for make in (blobs, noise, embeddings, places, islands, line, widening, equal)},
    **{make.__name__: make for make in (axes50, topics, topics5)},
    **{name: bundled(name) for name in ("iris", "digits", "breast_cancer")},
}
