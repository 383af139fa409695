"""The wrong options of RAVEN and RAVEN-FAIR, each of which is one edit away from another."""

import numpy as np

from .chance import choose, groups, slot_sets
from .configurations import EMPTY, RULED, Array, Configuration
from .edits import EDITS, NUMBER, OPTIONS, POSITION, Options, budgets, move, occupied, rearranged
from .matrices import Matrices, fresh_entities
from .shapes import appearance


def edit_answer(
    rng: np.random.Generator, configuration: Configuration, matrices: Matrices
) -> Options:
    """RAVEN: seven edits of the answer, which thus has the commonest value of every attribute."""
    forest = _Forest(rng, configuration, matrices)
    for option in range(1, OPTIONS):
        forest.branch(forest.roots, forest.roots + option)
    return forest.options()


def grow_tree(
    rng: np.random.Generator, configuration: Configuration, matrices: Matrices
) -> Options:
    """RAVEN-FAIR: each new option is an edit of any earlier one, and unlike them all."""
    forest = _Forest(rng, configuration, matrices)
    sizes = np.ones(len(matrices), int)
    while (rows := np.flatnonzero(sizes < OPTIONS)).size:
        roots, grown = forest.roots[rows], np.arange(OPTIONS) < sizes[rows, None]
        nodes = roots[:, None] + np.arange(OPTIONS)
        parents = roots + choose(rng, grown & forest.budgets[nodes].any((2, 3)))
        children = roots + sizes[rows]
        made = forest.branch(parents, children)
        forest.fund(children)
        looks = appearance(configuration, forest.panels[nodes])
        alike = (looks == looks[np.arange(len(rows)), sizes[rows], None]).all((2, 3))
        sizes[rows] += made & ~(grown & alike).any(1)
    return forest.options()


class _Forest:
    """A tree of options for each puzzle. Node `8 * i + j` is option j of puzzle i."""

    def __init__(
        self, rng: np.random.Generator, configuration: Configuration, matrices: Matrices
    ) -> None:
        self._rng, self._configuration, self._matrices = rng, configuration, matrices
        self._grid = configuration.spans[-1]
        self._sets = slot_sets(configuration.components[-1].slots)
        self.roots = OPTIONS * np.arange(len(matrices))
        self.panels = matrices.answers.repeat(OPTIONS, 0)
        nodes, slots, _ = self.panels.shape
        self.budgets = np.zeros((nodes, len(configuration.components), len(EDITS)), int)
        self._edits = np.zeros_like(self.budgets, bool)
        # What the edits of a node have used up: levels, as a bit mask per entity, and slot sets.
        self._used_levels = np.zeros((nodes, slots, len(RULED)), np.int16)
        self._used_sets = np.zeros((nodes, len(self._sets.codes)), bool)
        self.fund(self.roots)

    def options(self) -> Options:
        nodes = self.roots[:, None] + np.arange(OPTIONS)
        return Options(self.panels[nodes], self._edits[nodes])

    def fund(self, nodes: Array) -> None:
        """Allow every edit but those on the way from the root, whichever component they changed."""
        full = budgets(self._configuration, self._matrices[nodes // OPTIONS], self.panels[nodes])
        self.budgets[nodes] = full * ~self._edits[nodes].any(1, keepdims=True)

    def branch(self, parents: Array, children: Array) -> Array:
        """Make each child a random edit of its parent. Says where a new value was left to take."""
        for array in (self.panels, self._edits, self._used_levels, self._used_sets):
            array[children] = array[parents]
        made = np.empty(len(parents), bool)
        affordable = self.budgets[parents].reshape(len(parents), -1) > 0
        for pick, rows in groups(choose(self._rng, affordable)):
            component, edit = divmod(pick, len(EDITS))
            parent, child = parents[rows], children[rows]
            self.budgets[parent, component, edit] -= 1
            self._edits[child, component, edit] = True
            if edit == NUMBER:
                made[rows] = self._change_number(parent, child)
            elif edit == POSITION:
                made[rows] = self._change_position(parent, child)
            else:
                made[rows] = self._change_level(parent, child, component, edit)
        return made

    def _change_level(self, parents: Array, children: Array, index: int, attribute: int) -> Array:
        span, component = self._configuration.spans[index], self._configuration.components[index]
        own = self.panels[parents, span, attribute]
        levels = np.array(component.levels[attribute])
        unused = self._used_levels[parents, span, attribute, None] >> levels & 1 == 0
        allowed = unused & (levels != own[..., None])
        new = levels[choose(self._rng, allowed)]
        self._used_levels[parents, span, attribute] |= 1 << new
        self.panels[children, span, attribute] = np.where(own == EMPTY, EMPTY, new)
        return np.asarray((allowed.any(-1) | (own == EMPTY)).all(-1))

    def _change_position(self, parents: Array, children: Array) -> Array:
        present = occupied(self.panels[parents, self._grid])
        same_size = self._sets.sizes == present.sum(-1, keepdims=True)
        other = self._sets.codes != self._sets.code(present)[:, None]
        targets, made = self._take_set(parents, same_size & other)
        sources = move(self._rng, present, targets)
        for array in (self.panels, self._used_levels):
            array[children, self._grid] = rearranged(array[parents, self._grid], sources)
        return made

    def _change_number(self, parents: Array, children: Array) -> Array:
        number = occupied(self.panels[parents, self._grid]).sum(-1, keepdims=True)
        other_size = (self._sets.sizes != number) & (self._sets.sizes > 0)
        targets, made = self._take_set(parents, other_size)
        levels = self._matrices.fresh_levels[parents // OPTIONS, -1]
        entities = fresh_entities(self._rng, levels, targets.shape[-1])
        self.panels[children, self._grid] = np.where(targets[..., None], entities, EMPTY)
        self._used_levels[children, self._grid] = 0
        self._used_sets[children] = False
        return made

    def _take_set(self, parents: Array, wanted: Array) -> tuple[Array, Array]:
        allowed = wanted & ~self._used_sets[parents]
        codes = self._sets.draw(self._rng, allowed)
        self._used_sets[parents, codes] = True
        return self._sets.members[codes], np.asarray(allowed.any(-1))
