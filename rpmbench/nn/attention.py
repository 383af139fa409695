"""A pre-norm Transformer that can skip work whose result is repeated or thrown away."""

from torch import Tensor, nn


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs))


def gather(tokens: Tensor, groups: Tensor) -> Tensor:
    """From tokens `[..., T, d]` and indices `[G, S]` to sequences `[..., G, S, d]`."""
    return tokens.index_select(-2, groups.flatten()).unflatten(-2, groups.shape)


class Layer(nn.Module):
    """Self-attention and then an MLP, each on a residual branch."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.attention_norm = nn.LayerNorm(width)
        self.query = nn.Linear(width, width, bias=False)
        self.key = nn.Linear(width, width, bias=False)
        self.value = nn.Linear(width, width, bias=False)
        self.output = nn.Linear(width, width)
        self.mlp_norm = nn.LayerNorm(width)
        self.mlp = mlp(width, width, width)

    def forward(self, x: Tensor, groups: Tensor | None = None, keep: int | None = None) -> Tensor:
        """See `Transformer.forward`."""
        normed = self.attention_norm(x)
        key, value = self.key(normed), self.value(normed)
        if groups is None:
            x, query = x[..., :keep, :], self.query(normed[..., :keep, :])
        else:
            x, query = gather(x, groups[:, :keep]), gather(self.query(normed), groups[:, :keep])
            key, value = gather(key, groups), gather(value, groups)
        x = x + self.output(self._attend(query, key, value))
        return x + self.mlp(self.mlp_norm(x))

    def _attend(self, *qkv: Tensor) -> Tensor:
        """Spelt out: on very many short sequences, torch's CPU kernel is slower."""
        query, key, value = (part.unflatten(-1, (self.heads, -1)).transpose(-2, -3) for part in qkv)
        weights = (query @ key.mT * query.shape[-1] ** -0.5).softmax(-1)
        return (weights @ value).transpose(-2, -3).flatten(-2)


class Transformer(nn.Module):
    """Layers, with no positions and no final norm."""

    def __init__(self, width: int, heads: int, depth: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Layer(width, heads) for _ in range(depth))

    def forward(self, x: Tensor, groups: Tensor | None = None, keep: int | None = None) -> Tensor:
        """`[..., T, d]` to the same shape.

        With `groups` `[G, S]`, the result is that for `gather(x, groups)`, but the first layer
        projects each token only once. With `keep`, the last layer computes only that many of
        the leading outputs of each sequence.
        """
        for index, layer in enumerate(self.layers):
            first, last = index == 0, index == len(self.layers) - 1
            x = layer(x, groups if first else None, keep if last else None)
        return x
