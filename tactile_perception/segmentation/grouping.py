"""From a network's outputs to one label for each pixel."""

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_core.models import probabilities

# The channels of `VoteNet`'s output.
OBJECT, BORDER, SEED, TIGHTNESS, VOTE = 0, 1, 2, 3, slice(4, 9)
MAX_OBJECTS = 100
_MIN_CELLS = 6
_HALF = np.log(2)  # where a bell curve has fallen to a half
_STRAY = 8.0  # a vote this far down every bell belongs to no object
_SAME_SURFACE = 0.01  # of the depth


def grouped_votes(cells: Array, places: Array, measured: Array) -> tuple[Array, Array]:
    """Labels for the cells, and each label's score, from label 1 on."""
    labels = np.zeros(measured.shape, np.uint8)
    inside = (cells[OBJECT] > 0) & measured
    spots = np.flatnonzero(inside)
    values = cells.reshape(len(cells), -1).take(spots, 1)
    votes = values[VOTE]
    votes[:3] += places.reshape(3, -1).take(spots, 1)
    votes -= votes[:, :1].copy()  # near 0, so that squares keep their precision
    squares = np.square(votes).sum(0)
    seeds = probabilities(values[SEED])
    waiting = seeds * (values[BORDER] < 1)
    falls: list[Array] = []
    taken = np.zeros(len(seeds), bool)
    for _ in range(3 * MAX_OBJECTS):
        if len(falls) == MAX_OBJECTS or waiting.max(initial=0) < 0.4:
            break
        members = np.array([start := waiting.argmax()])
        for _ in range(2):  # move to the middle of the votes nearby
            means = values.take(members, 1).sum(1) / len(members)
            centre = means[VOTE]
            fall = (squares - 2 * centre @ votes + centre @ centre) * np.exp(means[TIGHTNESS])
            members = np.flatnonzero(fall <= max(_HALF, fall.min()))
        if len(members) > _MIN_CELLS and taken[members].mean() < 0.2:
            falls.append(fall)
            taken |= fall < 2.2 * _HALF
        waiting[members] = waiting[start] = 0
        waiting[taken] = 0
    if not falls:
        return labels, np.zeros(0)
    table = np.array(falls)
    owners, nearest = table.argmin(0) + 1, table.min(0)
    owners[nearest > _STRAY] = 0
    owners = _by_patches(owners, inside & (cells[BORDER] < -1.5), inside)
    labels[inside] = owners
    sureness = np.exp(-nearest / 2) * probabilities(values[OBJECT]) * np.sqrt(seeds)
    totals = np.bincount(owners, sureness, len(falls) + 1)
    return labels, (totals / (np.bincount(owners, minlength=len(totals)) + 3))[1:]


def _by_patches(owners: Array, smooth: Array, inside: Array) -> Array:
    """A patch with no border across it goes whole to the object that has most of it."""
    count, patches = cv2.connectedComponents(smooth.view(np.uint8), connectivity=4)
    patches, kinds = patches[inside], owners.max() + 1
    table = np.bincount(patches * kinds + owners, minlength=count * kinds).reshape(count, kinds)
    clear = table.max(1) > 0.8 * table.sum(1)
    clear[0] = False
    return np.where(clear[patches], table.argmax(1)[patches], owners)


def painted_masks(masks: Array, scores: Array) -> tuple[Array, Array]:
    """Labels from Mask R-CNN's overlapping masks, which come best first."""
    labels = np.zeros(masks.shape[2:], np.uint8)
    for index in reversed(range(len(masks))):
        labels[masks[index, 0] > 0.5] = index + 1
    return labels, scores


def enlarged(labels: Array, cell_depth_m: Array, measured: Array, depth_m: Array) -> Array:
    """Labels at the size of `depth_m`. Outlines go to the neighbouring cells of like depth."""
    size_px, square = depth_m.shape[::-1], np.ones((3, 3), np.uint8)
    large = cv2.resize(labels, size_px, interpolation=cv2.INTER_NEAREST_EXACT)
    mixed = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, square)
    band = cv2.resize(mixed, size_px, interpolation=cv2.INTER_NEAREST_EXACT) > 0
    present = depth_m > 0
    pixels = np.flatnonzero(band & present)
    y, x = np.divmod(pixels, size_px[0])
    corners, nearness = [], []
    for at, cells, full in zip((y, x), labels.shape, depth_m.shape, strict=True):
        exact = ((np.arange(full) + 0.5) * cells / full - 0.5).clip(0, cells - 1.001)
        corners.append(exact.astype(np.int32)[at])
        part = (exact % 1).astype(np.float32)[at]
        nearness.append(np.stack([1.02 - part, part + 0.02]))
    around = (
        corners[0] * labels.shape[1]
        + corners[1]
        + np.array([0, 1, labels.shape[1], labels.shape[1] + 1])[:, None]
    )
    apart = (cell_depth_m.take(around) / depth_m.take(pixels) - 1) / _SAME_SURFACE
    weights = (nearness[0][:, None] * nearness[1]).reshape(4, -1) / (1 + apart * apart) ** 2
    weights *= measured.take(around) + np.float32(1e-6)
    offered = labels.take(around)
    backing = ((offered[:, None] == offered) * weights).sum(1)
    large.ravel()[pixels] = offered[backing.argmax(0), np.arange(len(pixels))]
    return np.asarray(large * present)
