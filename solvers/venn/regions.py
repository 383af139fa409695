"""The fixed half of perception: a panel as figures and strokes, with their measurements."""

import numpy as np
from numpy.typing import NDArray

from .borders import WHITE, Borders, Edge, Floats, Integers, Pixels, enclosed
from .scene import CELLS, MOST, WAVES
from .settings import VennSettings

GLANCE, POINTS = 16, 48  # on a border, to tell what it is and then to measure it
SPECK = 8  # a border of fewer pixels


def survey(panels: Pixels, settings: VennSettings) -> Floats:
    """Panels `[P, H, W]` as rows of numbers, which `Scene` reads."""
    count, side = len(panels), panels.shape[-1]
    figures, strokes = find_regions(panels, settings)
    measured = _measure(figures, settings.subpixel)

    panel, grey = np.divmod(np.unique(strokes.panel * 256 + strokes.grey), 256)
    x, y = strokes.points()
    ink = np.zeros((count * CELLS, CELLS), np.float32)
    ink[y * CELLS // side, x * CELLS // side] = 1

    tables = (
        _by_panel(measured, figures.panel, count),
        _by_panel(grey[:, None], panel, count),
        ink,
    )
    return np.hstack([table.reshape(count, -1) for table in tables])


def find_regions(panels: Pixels, settings: VennSettings) -> tuple[Borders, Borders]:
    """The figures, by panel and then from the largest down, and the strokes."""
    borders = Borders.trace(panels, settings.white)
    if not settings.strokes:  # thick outlines crumble into black specks, which only cost time
        borders = borders[(borders.length >= SPECK) | (borders.grey > 0)]
    figure = _are_figures(borders)
    if settings.strokes:  # darker strokes can hem in a speck of a lighter one
        figure &= borders.length >= SPECK
    stroke = ~figure & (borders.grey < WHITE) & (borders.length > 1) & settings.strokes
    figures = borders[figure]
    return figures[np.lexsort((-figures.length, figures.panel))], borders[stroke]


def places(panel: Integers) -> NDArray[np.intp]:
    """Each row's place among those of its panel, where the panels come in order."""
    return np.arange(len(panel)) - panel.searchsorted(panel)


def _are_figures(borders: Borders) -> NDArray[np.bool_]:
    """A figure has a darker outline all round, or else is black, filled and compact."""
    edge, grey, length = borders.edge(GLANCE), borders.grey, borders.length
    area = enclosed(edge.x, edge.y)
    darker, lighter = edge.beyond.min(0) < grey[:, None], edge.beyond.max(0) > grey[:, None]
    outlined = (darker.mean(1) > 0.75) & (darker | ~lighter).all(1) & (area > -1)

    inward = np.resize([0.5, 1], GLANCE)  # halfway to the middle, and all the way
    x, y = (at + inward * (at.mean(1, keepdims=True) - at) + 0.5 for at in (edge.x, edge.y))
    filled = (borders.sheet[y.astype(int), x.astype(int)] == 0).all(1) & (grey == 0)
    return np.asarray(outlined | filled & (area > length * (length / 30).clip(1.4)))


def _measure(figures: Borders, subpixel: bool) -> Floats:
    """A row for each: its grey, centre and radius, and the waves in its border."""
    edge, grey = figures.edge(POINTS), figures.grey
    depth = 0.5 + _overhang(edge, grey[:, None].astype(np.float32)) * subpixel
    x, y = edge.x + depth * edge.across, edge.y % figures.sheet.shape[1] + depth * edge.down

    points = (x + 1j * y).astype(np.complex64)
    before = np.roll(points, 1, axis=1)
    slivers = (points.conj() * before).imag / 2
    area = slivers.sum(1).clip(1)
    centre = ((points + before) * slivers).sum(1) / (3 * area)
    waves = _waves(points - centre[:, None])
    radius = np.sqrt(area / np.pi)
    return np.column_stack([grey, centre.real, centre.imag, radius, waves.real, waves.imag])


def _overhang(edge: Edge, grey: Floats) -> Floats:
    """How far a figure reaches into the pixels beyond its edge, to judge by their greys."""
    beyond = edge.beyond[:2].astype(np.float32)
    first, second = np.where(grey > 0, beyond / grey.clip(1), 1 - beyond / WHITE).clip(max=1)
    # A straight edge cannot reach the second pixel before it covers half of the first.
    return np.asarray(first + np.minimum(second, (first - 0.5).clip(0)))


def _waves(spokes: NDArray[np.complex64]) -> NDArray[np.complex64]:
    """The Fourier series of the spokes' log length against their angle, which has no scale."""
    length = np.abs(spokes).clip(0.1)
    heading = spokes / length
    turn = (np.roll(heading, 1, axis=1) * heading.conj()).imag
    share = (turn + np.roll(turn, -1, axis=1)) / (4 * np.pi)
    bulge = np.log(length)
    bulge -= (bulge * share).sum(1, keepdims=True) / share.sum(1, keepdims=True).clip(0.1)
    term = bulge * share * heading
    return np.stack([(term := term * heading).sum(1) for _ in range(WAVES)], axis=1)


def _by_panel(rows: Floats, panel: Integers, count: int) -> Floats:
    """The first `MOST` rows of each panel, after a 1 that marks them."""
    place = places(panel)
    kept = place < MOST
    table = np.zeros((count, MOST, 1 + rows.shape[1]), np.float32)
    table[panel[kept], place[kept]] = np.insert(rows[kept], 0, 1, axis=1)
    return table
