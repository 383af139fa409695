import math
from dataclasses import replace

import pytest
import torch

from rpmbench.data import Batch
from rpmbench.engine.experiment import Experiment
from rpmbench.nn import Pass, Reading, TokenNetwork, TokenShape
from rpmbench.plugins.world.codebook import Codebook
from rpmbench.plugins.world.decoders import VariantDecoder
from rpmbench.plugins.world.module import WorldModule
from rpmbench.plugins.world.sampling import choose
from rpmbench.plugins.world.settings import WorldSettings
from tests.rpmbench.training.test_loop import puzzles

SHAPE = TokenShape(tokens=4, width=3, patterns=1, pattern_width=1, pixels=8, apart=True)
SMALL = WorldSettings(codes=5, noise=0, decoder_width=8, rivals="all")


class Echo(TokenNetwork):
    """A token scores by its product with the eighth panel's."""

    def reason(self, context, options):
        scores = (context[:, 7:] * options).sum(3)
        return Reading(scores.sum(2), token_scores=scores)


def module(shape=SHAPE, **changes):
    torch.manual_seed(0)
    return WorldModule(replace(SMALL, **changes), shape)


@pytest.fixture
def seen():
    torch.manual_seed(1)
    images = torch.randint(256, (2, 16, 8, 8), dtype=torch.uint8)
    batch = Batch(images, torch.tensor([6, 1]), *torch.empty(3, 2))
    tokens = torch.randn(2, 16, 4, 3, requires_grad=True)
    return Pass(batch, tokens, Reading(torch.empty(2, 8)), torch.randn(2, 16, 4, 3))


def nearest(world, token):
    return min(
        range(5), key=lambda code: math.dist(token.tolist(), world.codebook.codes[code].tolist())
    )


@pytest.mark.parametrize("reduction", ["mean", "sum"])
@torch.no_grad()
def test_the_five_losses_equal_their_formulas(seen, reduction):
    world = module(reduction=reduction)
    u, b, panels = (tensor.flatten(0, 1) for tensor in (seen.tokens, seen.spare, seen.batch.panels))
    q = torch.stack(
        [world.codebook.codes[[nearest(world, token) for token in panel]] for panel in u]
    )
    errors = {
        "commitment": (0.2, u - q),
        "spare": (0.02, b),
        "codebook": (0.05, q - u),
        "detailed": (2, world.decoder(q + b) - panels),
        "noisy": (2, world.decoder(q) - panels),
    }
    expected = {
        name: weight * error.square().sum() / (error.numel() if reduction == "mean" else 2)
        for name, (weight, error) in errors.items()
    }
    torch.testing.assert_close(world.losses(Echo(), seen, "base"), expected)


def test_the_noisy_reconstruction_has_the_components_deviation(seen):
    world, inputs = module(noise=0.5, detailed=0), []
    world.codebook.codes.data.zero_()
    world.decoder.register_forward_pre_hook(lambda _, given: inputs.append(given[0]))
    world.losses(Echo(), seen, "base")
    assert inputs[0].std().item() == pytest.approx(0.5, rel=0.15)


@pytest.mark.parametrize(
    ("term", "moves_tokens", "moves_codes"),
    [
        ("commitment", True, False),
        ("codebook", False, True),
        ("noisy", True, True),
        ("weighted", True, False),
    ],
)
def test_each_gradient_stops_where_it_should(seen, term, moves_tokens, moves_codes):
    world = module()
    loss = world.losses(Echo(), seen, "refine")[term]
    gradients = torch.autograd.grad(loss, [seen.tokens, world.codebook.codes], allow_unused=True)
    assert [gradient is not None and bool(gradient.any()) for gradient in gradients] == [
        moves_tokens,
        moves_codes,
    ]


@pytest.mark.parametrize("chunk", [1, 3, 100])
@pytest.mark.parametrize(
    ("loss", "prior"),
    [("cross-entropy", "uniform"), ("literal", "uniform"), ("cross-entropy", "usage")],
)
def test_the_weighted_loss_equals_its_formula_in_chunks_of_any_size(seen, loss, prior, chunk):
    world = module(loss=loss, prior=prior, chunk=chunk)
    world.contest.log_temperature.data.fill_(math.log(0.5))
    world.codebook.usage.uniform_()
    expected = []
    for tokens, answer in zip(seen.tokens, seen.batch.answer, strict=True):
        for place in range(4):
            logits = world.codebook.codes.detach() @ tokens[7, place] / 0.5
            logits = logits + (world.codebook.usage[place] + 1e-4).log() * (prior == "usage")
            target = nearest(world, tokens[8 + answer, place])
            rivals = [code for code in range(5) if code != target or loss != "literal"]
            expected.append(logits[rivals].exp().sum().log() - logits[target])
    found, expected = world.losses(Echo(), seen, "refine")["weighted"], torch.stack(expected).mean()
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(loss, seen.tokens) for loss in (found, expected))
    )


def test_rivals_come_from_the_prior(seen):
    def rivals(world):
        outcome = world.contest(Echo(), world.codebook, seen.tokens, seen.tokens[:, 8], apart=True)
        return outcome.numbers

    uniform = rivals(module(rivals=3))
    assert (uniform.sort(1).values.diff(dim=1) > 0).all()
    world = module(rivals=3, prior="usage")
    world.codebook.usage.copy_(torch.eye(5)[:4])
    assert (rivals(world)[:, 1:] == torch.arange(4)).all()


def test_without_token_scores_one_token_of_the_answer_varies(seen):
    world, network, shown = module(replace(SHAPE, apart=False)), Echo(), []
    network.reason = lambda context, options: shown.append(options) or Reading(options.sum((2, 3)))
    world.losses(network, seen, "refine")
    real, variants = shown[0].split([8, 5], dim=1)
    answers = seen.tokens[[0, 1], 8 + seen.batch.answer]
    assert torch.equal(real, seen.tokens[:, 8:])
    assert (variants != answers[:, None]).any(3).any(1).sum(1).tolist() == [1, 1]


def test_codes_start_from_tokens_follow_them_and_restart_when_dead():
    codebook = Codebook(replace(SMALL, update="average", decay=0.5), SHAPE)

    def show(value):
        tokens = torch.full((6, 4, 3), value)
        codebook.note(tokens, codebook.nearest(tokens))
        return codebook.settle()

    show(7.0)
    assert (codebook.codes == 7).all()
    assert show(9.0) == 1
    assert codebook.codes[:, 0].tolist() == pytest.approx([7 + 2 * 0.5 / 0.6, 7, 7, 7, 7])
    for _ in range(6):
        show(9.0)
    assert (codebook.codes[1:] == 9).all()


def test_mirrored_panels_are_never_learned(seen):
    world, wanted = module(decoded=1, detailed=0), []
    world.decoder.errors = lambda tokens, panels, phase: (wanted.append(panels) or panels, None)
    turned = torch.ones(2, 16, dtype=torch.bool)
    turned[0, 3] = False
    terms = world.losses(Echo(), replace(seen, batch=replace(seen.batch, turned=turned)), "base")
    assert torch.equal(wanted[0][0], seen.batch.panels[0, 3])
    torch.testing.assert_close(terms["noisy"], 2 * wanted[0][0].mean() / 2)


def test_only_the_nearest_variant_learns():
    decoder, tokens = (
        VariantDecoder(replace(SMALL, variants=3, decoder_width=32), SHAPE),
        torch.randn(1, 4, 3),
    )
    decoder.odds[-1].bias.data[1] = 100
    own = decoder(tokens).detach()
    errors, odds = decoder.errors(tokens, own + 0.001, "refine")
    errors.sum().backward()
    assert decoder.variants.grad.view(3, -1).any(1).tolist() == [False, True, False]
    assert odds < 1e-6


def test_gumbel_max_samples_the_softmax():
    chances = torch.tensor([0.6, 0.3, 0.1])
    picks = choose(chances.log().expand(20_000, -1), 1, torch.Generator().manual_seed(0))
    torch.testing.assert_close(picks.bincount() / 20_000, chances, atol=0.01, rtol=0)
    assert choose(chances.log(), 0, None) == 0


def test_the_published_form_has_its_sizes():
    trainable = Experiment.named("dio", "world", "raven", "paper", "own").build(0)
    parts = (trainable.model.encoder, trainable.stack[0].decoder)
    assert [sum(weight.numel() for weight in part.parameters()) for part in parts] == [
        1_291_776,
        1_325_456,
    ]
    assert trainable.network.noise == 1


def test_a_settled_encoder_keeps_its_weights_and_its_statistics():
    changes = {"train.refine_from": 0, "train.steps": 4, "world.settled": 0.5}
    experiment = Experiment.named("dio", "world", "raven-lr", "quick", "own").with_settings(changes)
    trainable, batch = experiment.build(0), puzzles("raven-lr", 80)
    (stage,), states = experiment.solver.stages(trainable, experiment.recipe), []
    for index in range(4):
        stage.step(batch, index)
        states.append(
            torch.cat(
                [weight.flatten() for weight in trainable.model.encoder.state_dict().values()]
            )
        )
    assert [torch.equal(states[-1], state) for state in states] == [False, True, True, True]
