"""An objective's module: named loss terms, from the forward pass that all objectives share."""

from rpmbench.nn import ObjectiveModule


class Sparsity(ObjectiveModule):
    def __init__(self, weight):
        super().__init__()
        self.weight = weight

    def losses(self, network, seen, phase):
        return {"sparsity": self.weight * seen.tokens.abs().mean()}
