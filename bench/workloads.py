"""Makes the benchmark inputs. Another seed or size gives another input of the same kind.

The photographs are scikit-image's; Fashion-MNIST (Xiao, Rasul and Vollgraf 2017) comes from Debian's
dataset-fashion-mnist, or from the folder that FASHION_MNIST names.
"""

import gzip
import itertools
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import scipy.io
import scipy.ndimage
import scipy.sparse

PHOTOS = ("astronaut", "chelsea", "coffee", "hubble_deep_field", "immunohistochemistry", "retina", "rocket")


def photos() -> list[np.ndarray]:
    import skimage.data

    return [getattr(skimage.data, name)() for name in PHOTOS]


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


def brick_stiffness() -> np.ndarray:
    """The 24x24 stiffness of a unit trilinear cube, Young's modulus 1, Poisson ratio 0.3."""
    lame, shear = 0.3 / (1.3 * 0.4), 1 / 2.6
    signs = np.array(list(itertools.product((-1, 1), repeat=3)))
    stiffness = np.zeros((8, 3, 8, 3))
    for point in signs / np.sqrt(3):
        factors = (1 + signs * point) / 2
        grad = signs * factors.prod(axis=1, keepdims=True) / factors
        stiffness += lame * np.einsum("ai,bj->aibj", grad, grad) + shear * np.einsum("aj,bi->aibj", grad, grad)
        stiffness += shear * np.einsum("ab,ij->aibj", grad @ grad.T, np.eye(3))
    return stiffness.reshape(24, 24) / 8


def elasticity(modulus: np.ndarray) -> scipy.sparse.csr_array:
    """Linear elasticity on the voxels whose modulus is positive, clamped on the face x = 0."""
    shape = tuple(side + 1 for side in modulus.shape)
    voxels = np.argwhere(modulus > 0)
    corners = voxels[:, None] + np.array(list(itertools.product((0, 1), repeat=3)))
    nodes, local = np.unique(np.ravel_multi_index(tuple(corners.T), shape).T, return_inverse=True)
    dofs = (3 * local.reshape(-1, 8, 1) + np.arange(3)).reshape(-1, 24).astype(np.int32)
    values = modulus[modulus > 0][:, None] * brick_stiffness().ravel()
    matrix = scipy.sparse.csr_array((values.ravel(), (np.repeat(dofs, 24, axis=1).ravel(), np.tile(dofs, 24).ravel())))
    clamped = 3 * np.count_nonzero(nodes < shape[1] * shape[2])
    return matrix[clamped:, clamped:]


def smooth_field(shape: tuple[int, ...], width: float, rng: np.random.Generator) -> np.ndarray:
    field = scipy.ndimage.gaussian_filter(rng.standard_normal(shape), width, mode="wrap")
    return field / field.std()


def shaft(n: int, rng: np.random.Generator) -> scipy.sparse.csr_array:
    """A slender solid part, in the manner of bmwcra_1 (148,770 rows)."""
    side = round((n / 3 / 12) ** (1 / 3))
    return elasticity(np.exp(0.1 * smooth_field((12 * side, side, side - 2), 2, rng)))


def bone(n: int, rng: np.random.Generator) -> scipy.sparse.csr_array:
    """A porous voxel model, in the manner of bone010 (986,703 rows)."""
    side = round((n / 3 / 0.45) ** (1 / 3))
    parts, _ = scipy.ndimage.label(smooth_field((side,) * 3, 2, rng) > 0.6)
    return elasticity((parts == np.bincount(parts[parts > 0]).argmax()).astype(float))


def strata(n: int, rng: np.random.Generator) -> scipy.sparse.csr_array:
    """A block of rock layers with stiffness over three decades, in the manner of Emilia_923 (923,136 rows)."""
    side = round((n / 3 * 2) ** (1 / 3))
    shape = (side // 2, side, side)
    return elasticity(10 ** rng.uniform(0, 3, (shape[0], 1, 1)) * np.exp(0.3 * smooth_field(shape, 3, rng)))


def poisson(n: int, rng: np.random.Generator) -> scipy.sparse.csr_array:
    """The 7-point Laplacian on a cube: eigenvalues are known in closed form, and repeated."""
    line = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(round(n ** (1 / 3)),) * 2)
    return scipy.sparse.csr_array(scipy.sparse.kronsum(scipy.sparse.kronsum(line, line), line))


Maker = Callable[[int, np.random.Generator], np.ndarray]
POINTS: dict[Maker, int] = {
    patches25: 2_000_000,
    colours32: 35_840,
    wide423: 18_432,
    noise25: 2_000_000,
    plane2: 1_000_000,
}
MATRICES: dict[Maker, int] = {shaft: 150_000, bone: 1_000_000, strata: 900_000, poisson: 1_000_000}


def fashion784(part: str) -> np.ndarray:
    """Real data: the images of Fashion-MNIST's part "train" or "t10k"."""
    return fashion_file(f"{part}-images-idx3", 16).reshape(-1, 784).astype(np.float32) / 255


def made(folder: Path, request: str, seed: int) -> Path:
    """The file of NAME[:SIZE], made if it is missing: float32 .npy for points, .mtx for matrices."""
    name, _, size = request.partition(":")
    if name == "fashion784":
        path = folder / f"fashion784-{size}.npy"
        if not path.exists():
            np.save(path, fashion784("train" if size == "train" else "t10k"))
        return path
    make, usual = {f.__name__: (f, n) for f, n in [*POINTS.items(), *MATRICES.items()]}[name]
    n = int(size or usual)
    stem = f"{name}-{n}" + (f"-seed{seed}" if seed else "")
    path = folder / (stem + (".npy" if make in POINTS else ".mtx"))
    if not path.exists():
        data = make(n, np.random.default_rng(seed))
        partial = path.with_stem("partial")
        if make in POINTS:
            np.save(partial, data.astype(np.float32))
        else:
            scipy.io.mmwrite(partial, scipy.sparse.tril(data), symmetry="symmetric")
        partial.rename(path)
    return path


def made_labels(points: Path) -> Path:
    """Ten clusters for a file of points: each row goes to the nearest of the first ten."""
    x, path = np.load(points), points.with_stem(f"{points.stem}-labels")
    np.save(path, np.argmin([np.square(x - centre).sum(axis=1) for centre in x[:10]], axis=0))
    return path
