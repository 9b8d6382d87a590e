"""Sparse symmetric matrices of about n rows."""

import itertools

import numpy as np
import scipy.ndimage
import scipy.sparse

from bench.workloads.points import grey_photos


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


def graph_laplacian(first: np.ndarray, second: np.ndarray, weights: np.ndarray, n: int) -> scipy.sparse.csr_array:
    one_way = scipy.sparse.csr_array((weights, (first, second)), shape=(n, n))
    both_ways = one_way + one_way.T
    return scipy.sparse.csr_array(scipy.sparse.diags_array(both_ways.sum(axis=1)) - both_ways)


def picture(n: int, rng: np.random.Generator) -> scipy.sparse.csr_array:
    """Real data: the graph that segments a photograph, in which like pixels are joined more strongly."""
    photo, side = grey_photos()[0], round(n**0.5)
    y, x = rng.integers(len(photo) - side + 1, size=2)
    grey, node = photo[y : y + side, x : x + side].ravel() / 255, np.arange(side**2).reshape(side, side)
    first, second = np.r_[node[:-1].ravel(), node[:, :-1].ravel()], np.r_[node[1:].ravel(), node[:, 1:].ravel()]
    return graph_laplacian(first, second, np.exp(-20 * abs(grey[first] - grey[second])) + 1e-4, side**2)


def network(n: int, rng: np.random.Generator) -> scipy.sparse.csr_array:
    """The Laplacian of a connected random graph with hubs, which has no small separators."""
    later = np.repeat(np.arange(1, n), 4)
    return graph_laplacian(later, (later * rng.random(len(later)) ** 2).astype(int), np.ones(len(later)), n)


def membrane(n: int, rng: np.random.Generator) -> scipy.sparse.csr_array:
    """Diffusion in a square of uneven conductivity, held at one edge."""
    side = round(n**0.5)
    field, node = np.exp(smooth_field((side, side), 4, rng)).ravel(), np.arange(side**2).reshape(side, side)
    first, second = np.r_[node[:-1].ravel(), node[:, :-1].ravel()], np.r_[node[1:].ravel(), node[:, 1:].ravel()]
    return graph_laplacian(first, second, field[first] + field[second], side**2)[side:, side:]


def chain(n: int, rng: np.random.Generator) -> scipy.sparse.csr_array:
    """Springs in a line, held at one end: tridiagonal."""
    return graph_laplacian(np.arange(n), np.arange(1, n + 1), rng.uniform(1, 2, n), n + 1)[1:, 1:]


def flips(masks: np.ndarray, weights: np.ndarray, diagonal: np.ndarray) -> scipy.sparse.csr_array:
    """Each row of `weights` joins the states of some spins to those that differ in the bits of its mask."""
    which, states = np.nonzero(weights)
    links = scipy.sparse.coo_array((weights[which, states], (states, states ^ masks[which])), (len(diagonal),) * 2)
    return scipy.sparse.csr_array(links + scipy.sparse.diags_array(diagonal))


def spin_states(n: int) -> np.ndarray:
    """For each of log2(n) sites, its spin of 1/2 or -1/2 in each state."""
    sites = round(np.log2(n))
    return (np.arange(2**sites) >> np.arange(sites)[:, None] & 1) - 0.5


def spins(n: int, rng: np.random.Generator) -> scipy.sparse.csr_array:
    """A Heisenberg ring in a weak random field: indefinite, with a component for each total spin."""
    spin = spin_states(n)
    bonds, bits = spin * np.roll(spin, -1, axis=0), 1 << np.arange(len(spin))
    diagonal = rng.uniform(-0.5, 0.5, len(spin)) @ spin + bonds.sum(axis=0)
    return flips(bits | np.roll(bits, -1), 0.5 * (bonds < 0), diagonal)


def ising(n: int, rng: np.random.Generator) -> scipy.sparse.csr_array:
    """An Ising ring in a random transverse field, near its transition: indefinite and connected."""
    spin = spin_states(n)
    fields = np.broadcast_to(rng.uniform(0.8, 1.2, (len(spin), 1)), spin.shape)
    return flips(1 << np.arange(len(spin)), -fields, -4 * (spin * np.roll(spin, -1, axis=0)).sum(axis=0))


def anderson(n: int, rng: np.random.Generator) -> scipy.sparse.csr_array:
    """Hopping on a cube, with the disorder at which states in the middle of the spectrum begin to localise."""
    line = scipy.sparse.diags_array([1.0, 1.0], offsets=[-1, 1], shape=(round(n ** (1 / 3)),) * 2)
    hopping = scipy.sparse.kronsum(scipy.sparse.kronsum(line, line), line)
    return scipy.sparse.csr_array(hopping + scipy.sparse.diags_array(rng.uniform(-8.25, 8.25, hopping.shape[0])))


MAKERS = {
    make.__name__: make
    for make in (shaft, bone, strata, poisson, picture, network, membrane, chain, spins, ising, anderson)
}
