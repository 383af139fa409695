"""Does a solver behave as the harness, and a fair comparison, expect?"""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from textwrap import fill
from typing import Literal

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from ..api.plugin import PHASES, Objective
from ..data import open_splits
from ..discovery.registry import registry
from ..errors import UserError, listed
from ..nn import Model
from ..runtime import devices
from ..runtime.allocator import keeping_freed_memory
from ..runtime.seeding import reproducible
from ..store import records
from ..training import total_loss
from ..training.scoring import credit
from .experiment import Experiment
from .probe import close, depends_on_batch, seeded_scores

PUZZLES = 8
BUDGETS = (40, 160, 640)  # steps in which to learn them by heart, tried in turn

Verdict = Literal["ok", "FAILED", "note"]
Outcome = tuple[Verdict, str]


@dataclass(frozen=True)
class Finding:
    check: str
    verdict: Verdict
    detail: str


class Findings(list[Finding]):
    @property
    def passed(self) -> bool:
        return all(finding.verdict != "FAILED" for finding in self)

    def __repr__(self) -> str:
        lines = (f"{finding.verdict:<8}{finding.check:<22}{finding.detail}" for finding in self)
        return "\n".join(fill(line, 100, subsequent_indent=" " * 30) for line in lines)


@keeping_freed_memory()
def run_checks(experiment: Experiment, device: torch.device) -> Findings:
    findings = Findings()
    for name, test in Checker(experiment, device).tests():
        try:
            with reproducible(device):
                findings.append(Finding(name, *test()))
        except Exception as error:
            kind = "" if isinstance(error, UserError) else f"{type(error).__name__}: "
            findings.append(Finding(name, "FAILED", f"{kind}{error}"))
        if not findings.passed and name == "shapes":
            break  # every other check needs scores
    return findings


class Checker:
    def __init__(self, experiment: Experiment, device: torch.device) -> None:
        self.experiment, self.device = experiment, device
        self.trainable = experiment.build(0).to(device)
        objects = experiment.needs.supervision == "attributes"
        settings, pixels = experiment.settings["task"], self.trainable.model.pixels
        data = open_splits(experiment.task, settings, None, pixels, ["train"], objects)
        self.batch = data["train"].take(np.arange(PUZZLES), device)
        self.reached: dict[str, bool] = {}  # for each weight with a gradient, whether it was finite

    def tests(self) -> Iterator[tuple[str, Callable[[], Outcome]]]:
        """Overfitting comes early, so that the rest look at weights that tell options apart."""
        yield from {
            "shapes": self.shapes,
            "overfits one batch": self.overfits,
            "gradients": self.gradients,
            "deterministic": self.deterministic,
            "batch independence": self.independent,
            "option order": self.equivariant,
            "save and load": self.reloads,
            "other options": self.compares_options,
            "bf16": self.autocasts,
        }.items()
        for objective in registry().objectives:
            if not (objective.empty or objective.verifies_with):
                yield f"with {objective.name}", partial(self.supports, objective)

    def shapes(self) -> Outcome:
        for size in (PUZZLES, 1):
            with torch.no_grad():
                scores = self.trainable.eval().assess(self.batch[:size])[0]
            if not (scores.is_floating_point() and scores.amax(1).isfinite().all()):
                return "FAILED", "The scores must be floats, and finite or -inf."
        pixels = self.trainable.model.pixels
        return "ok", f"[B, 16, {pixels}, {pixels}] to [B, 8]"

    def overfits(self) -> Outcome:
        for steps in BUDGETS:
            self._train(steps)
            accuracy = float(credit(self._scores(), self.batch.answer.cpu()).mean())
            if accuracy >= 1 - 1 / PUZZLES:
                return "ok", f"{accuracy:.0%} of {PUZZLES} puzzles after {steps} steps"
        return "FAILED", f"Only {accuracy:.0%} of {PUZZLES} puzzles after {steps} steps on them."

    def gradients(self) -> Outcome:
        if broken := [name for name, finite in self.reached.items() if not finite]:
            return "FAILED", f"NaN or infinite in {listed(broken, 3)}."
        if not self.reached:
            return "FAILED", "No weight gets one."
        weights = self.trainable.model.named_parameters()
        learned = (name for name, weight in weights if weight.requires_grad)
        if idle := [name for name in learned if name not in self.reached]:
            return "note", f"None reaches {listed(idle, 3)}."
        return "ok", "Every weight gets one."

    def deterministic(self) -> Outcome:
        before = deepcopy(self.trainable.state_dict())
        same = torch.equal(self._scores(), self._scores())
        after = self.trainable.state_dict()
        same &= all(torch.equal(before[name], after[name]) for name in before)
        if same and self._is_random(self.trainable.model):
            return "note", "It draws random numbers as it scores. They are seeded."
        fault = "In eval() mode, scoring changes the model, or draws from a generator of its own."
        return _verdict(same, fault)

    def independent(self) -> Outcome:
        holds = not depends_on_batch(model := self.trainable.model, self.batch.images)
        if holds and not self._is_random(model):  # alone, a puzzle gets other random numbers
            alone = torch.cat([self._scores(images[None]) for images in self.batch.images])
            holds = close(alone, self._scores())
        return _verdict(holds, "Scores depend on the batch's other puzzles.")

    def equivariant(self) -> Outcome:
        order = [3, 0, 6, 1, 7, 2, 5, 4]
        context, options = self.batch.images.split(8, dim=1)
        moved = self._scores(torch.cat([context, options[:, order]], dim=1))
        fault = "A score depends on its option's place."
        return self._same(moved, self._scores()[:, order], fault, self.trainable.model)

    def reloads(self) -> Outcome:
        expected, saved = self._scores(), safetensors.torch.load(records.pack(self.trainable))
        again = self.experiment.build(1)
        again.load_state_dict(saved)
        same = close(seeded_scores(again.to(self.device).model, self.batch.images), expected)
        return _verdict(same, "Something that it needs is not in its state_dict().")

    def compares_options(self) -> Outcome:
        images = self.batch.images.clone()
        images[:, 9:] = images[:, 9:].roll(1, dims=0)
        usual = self._scores()
        if close(torch.cat([self._scores(images)[:, :1], usual[:, 1:]], dim=1), usual):
            return "ok", "An option's score does not depend on the other options."
        return "note", (
            "An option's score depends on the other options, so it can exploit RAVEN's answer "
            "bias. Report it on i-raven or raven-fair."
        )

    def autocasts(self) -> Outcome:
        if devices.precision("auto", self.device) == "fp32":
            return "note", "Not tried, as runs on this device train in fp32."
        try:
            self._train(3, "bf16")
        except RuntimeError as error:
            return "FAILED", f"Runs train under autocast, unless --precision is fp32: {error}"
        return "ok", "It trains under autocast."

    def supports(self, objective: Objective) -> Outcome:
        try:
            experiment = self.experiment.with_objective(objective)
        except UserError as refusal:
            return "note", f"Not supported. {refusal}"
        trainable = experiment.build(0).to(self.device)
        for phase in PHASES:
            terms = trainable(self.batch, phase)
            if broken := [name for name, term in terms.items() if not term.isfinite()]:
                return "FAILED", f"The loss is not finite: {listed(broken, 3)}."
        terms.pop("choice", None)
        if own := {name: term for name, term in terms.items() if term.requires_grad}:
            total_loss(own).backward()
            gradients = (weight.grad for weight in trainable.model.parameters())
            if not any(gradient is not None and gradient.any() for gradient in gradients):
                return "FAILED", "Its gradient does not reach the solver."
        with torch.no_grad():
            tokens = trainable.eval().network.encode(self.batch.panels)[0]
            more = torch.cat([tokens[:, 8:], tokens[:, :2]], dim=1)
            scores = trainable.network.reason(tokens[:, :8], more).scores[:, :8].float().cpu()
        fault = "Options after the eighth change the scores of the first eight."
        usual = seeded_scores(trainable.model, self.batch.images)
        verdict, detail = self._same(scores, usual, fault, trainable.model)
        return verdict, detail or "Supported."

    def _train(self, steps: int, precision: devices.Precision = "fp32") -> None:
        self.trainable = trainable = self.experiment.build(0, precision).to(self.device)
        trainable.static = False  # a CUDA graph could not record these hooks
        for name, weight in trainable.model.named_parameters():
            if weight.requires_grad:
                weight.register_hook(lambda gradient, name=name: self._note(name, gradient))
        recipe = replace(self.experiment.recipe, steps=steps, batch=PUZZLES, warmup=5)
        for stage in self.experiment.solver.stages(trainable, recipe):
            for index in range(stage.steps):
                stage.step(self.batch, index)

    def _note(self, name: str, gradient: Tensor) -> None:
        if gradient.any():
            self.reached[name] = self.reached.get(name, True) and bool(gradient.isfinite().all())

    def _scores(self, images: Tensor | None = None) -> Tensor:
        return seeded_scores(self.trainable.model, self.batch.images if images is None else images)

    def _is_random(self, model: Model) -> bool:
        images = self.batch.images
        return not close(seeded_scores(model, images, seed=1), seeded_scores(model, images))

    def _same(self, found: Tensor, expected: Tensor, fault: str, model: Model) -> Outcome:
        """For scores that cannot have been given the same random numbers."""
        if not (same := close(found, expected)) and self._is_random(model):
            return "note", "It cannot be told, as the scores are random."
        return _verdict(same, fault)


def _verdict(holds: bool, fault: str) -> Outcome:
    return ("ok", "") if holds else ("FAILED", fault)
