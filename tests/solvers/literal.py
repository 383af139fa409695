"""DIO written as the paper describes it, with every option and subset worked out afresh.

It borrows a network's weights, but none of its `forward` methods that save work.
"""

from itertools import combinations, product

import torch


def layer(weights, x):
    """`x` is `[..., tokens, width]`."""
    normed = weights.attention_norm(x)
    heads = []
    for query, key, value in zip(
        *(
            part(normed).chunk(weights.attend.heads, -1)
            for part in (weights.query, weights.key, weights.value)
        ),
        strict=True,
    ):
        heads.append((query @ key.mT / query.shape[-1] ** 0.5).softmax(-1) @ value)
    x = x + weights.output(torch.cat(heads, -1))
    return x + weights.mlp_output(weights.hidden(x))


def transformer(weights, x):
    for own in weights.layers:
        x = layer(own, x)
    return x


def encode(network, panels):
    encoder = network.encoder
    if network.settings.encoder == "convolution":
        return torch.stack([encoder(puzzle) for puzzle in panels])
    side = network.pixels // round(network.settings.tokens**0.5)
    patches = panels.unfold(2, side, side).unfold(3, side, side).flatten(4).flatten(2, 3)
    return transformer(encoder.transformer, encoder.embed[1](patches) + encoder.positions)


def patterns(network, lines):
    """From a subset's lines `[B, N, lines, D]` to its patterns `[B, N, L, D]`."""
    weights, slots = network.patterns, network.settings.slots
    if network.settings.reasoner == "light":
        mixed = (weights.logits(lines).softmax(2) * weights.values(lines)).sum(2)
        mixed = torch.stack(mixed.chunk(slots, -1), 2)
        return mixed + weights.mlp(mixed)
    vectors = weights.vectors.expand(*lines.shape[:2], -1, -1)
    return transformer(weights.transformer, torch.cat([vectors, lines], 2))[:, :, :slots]


def consistency(network, found):
    """From patterns `[B, N, L, subsets, D]` to a score for each."""
    weights = network.consistency
    if network.settings.reasoner == "light":
        mean = found.mean(3, keepdim=True)
        return weights.spread((found - mean).abs()) + weights.centre(mean)
    return weights.score(transformer(weights.transformer, found))


def pool(network, found):
    """From patterns `[B, N, L, D]` to `[B, L, D]`."""
    if network.settings.pooling == "mean":
        return found.mean(1)
    return network.pool.map(found.flatten(1)).view_as(found[:, 0])


def read(network, panels):
    """Scores, pooled patterns and token scores, as in a `Reading`."""
    settings, tokens = network.settings, encode(network, panels)
    pooled, token_scores = [], []
    for option in range(8, tokens.shape[1]):
        grid = tokens[:, [*range(8), option]].unflatten(1, (3, 3))
        axes = [grid, grid.transpose(1, 2)] if settings.axes != "rows" else [grid]
        lines = [
            [network.lines(torch.cat(list(line.unbind(1)), -1)) for line in axis.unbind(1)]
            for axis in axes
        ]
        taken = 2 if settings.combinations else 3
        circles = []
        for together in [[axis] for axis in lines] if settings.axes == "apart" else [lines]:
            subsets = product(*(combinations(axis, taken) for axis in together))
            found = [patterns(network, torch.stack(sum(subset, ()), 2)) for subset in subsets]
            circles.append(torch.stack(found, 3))
        pooled.append(pool(network, torch.cat(circles, 3).mean(3)))
        scores = torch.cat([consistency(network, circle) for circle in circles], 3)
        token_scores.append(scores.mean((2, 3, 4)))
    token_scores = torch.stack(token_scores, 1)
    return token_scores.mean(2), torch.stack(pooled, 1), token_scores
