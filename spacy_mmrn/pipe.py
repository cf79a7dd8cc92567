"""The base of every trainable component: batching, the update, saving, loading and errors."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import wraps
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any, ClassVar, Self, cast

import numpy as np
import srsly
import torch
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.pipeline.tok2vec import Tok2VecListener
from spacy.tokens import Doc
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.vocab import Vocab
from thinc.api import Model, Optimizer, set_dropout_rate
from torch import Tensor

from .arrays import Bools, Floats, Ints
from .corpus import supervision
from .encoders.layout import Batch
from .encoders.words import WORD_ENCODER
from .errors import MmrnError
from .learning import Calibrator, FeedbackReward, Problem, objectives, rewards
from .learning.registry import look_up
from .networks import NetworkShim, one_thread

FORMAT_VERSION = 1
# Past this, a batch takes more memory and is no faster.
BATCH_WORDS = 8192


def _on_one_thread[Method: Callable[..., Any]](method: Method) -> Method:
    """Unless the encoder may be a large network, whose backward pass the component would run."""

    @wraps(method)
    def run(self: RewardPipe, *arguments: Any, **options: Any) -> Any:
        is_small = self.model.get_ref("tok2vec").name in (WORD_ENCODER, Tok2VecListener.name)
        with one_thread() if is_small else nullcontext():
            return method(self, *arguments, **options)

    return cast(Method, run)


class RewardPipe(TrainablePipe):
    """A task subclasses this with `describe`, `make_problem`, `analyse` and `set_annotations`.

    Its model comes from `networks.task_model`. `self.cfg` is saved, and holds learned state only:
    settings are attributes, so that overrides at loading take effect.
    """

    # The calibrator's weights until it is fitted: one for each feature of `judge`, and a bias.
    prior_calibration: ClassVar[Sequence[float]] = (1.0, 0.0)
    # A policy gradient needs a start, which this many updates under max-margin give.
    margin_updates = 0
    # Whether its reward function gets a `FeedbackBatch`.
    takes_feedback = False

    def __init__(
        self,
        vocab: Vocab,
        model: Model,
        name: str,
        *,
        objective: str,
        reward: str,
        beam_width: int,
        scorer: Callable[..., dict[str, Any]] | None,
    ) -> None:
        self.vocab, self.model, self.name, self.scorer = vocab, model, name, scorer
        self.objective, self.reward, self.beam_width = objective, reward, int(beam_width)
        if self.beam_width < 0:
            raise MmrnError(f"[{name}] beam_width must be 0 or more, not {beam_width}.")
        self.cfg: dict[str, Any] = {}

    def describe(self, examples: Iterable[Example], nlp: Language | None) -> dict[str, Any]:
        """Note in `self.cfg` what the training data holds, and return the scorer's shapes."""
        raise NotImplementedError

    def make_problem(
        self, examples: Sequence[Example], tokens: Tensor, network: Any
    ) -> Problem | Sequence[Problem] | None:
        """A batch's space, scorer and reward, or None if it has nothing to learn from.

        `tokens` has a row for each token of the batch. The losses of a list of problems add up.
        """
        raise NotImplementedError

    def analyse(self, docs: Sequence[Doc], tokens: Tensor, network: Any) -> Any:
        """Search for the best analyses, in the form that `set_annotations` takes."""
        raise NotImplementedError

    def judge(self, examples: Sequence[Example]) -> tuple[Floats, Bools]:
        """Each prediction's calibration features, and whether it is right. Leaves Docs alone."""
        return np.empty((0, len(self.prior_calibration) - 1)), np.empty(0, dtype=bool)

    def loss(self, problem: Any) -> Tensor:
        is_early = 0 < self.cfg.get("updates", 0) <= self.margin_updates
        is_warming = is_early and self.objective.startswith("reinforce")
        objective = look_up(objectives, "max-margin" if is_warming else self.objective)
        problems = problem if isinstance(problem, list) else [problem]
        return sum(map(objective, problems), torch.zeros(()))

    def augment(self, examples: Sequence[Example]) -> Sequence[Example]:
        """What to train on in place of a batch. Not called where the encoder is shared."""
        return examples

    def untrained_advice(self) -> str:
        return ""

    @property
    def shim(self) -> NetworkShim:
        return cast(NetworkShim, self.model.shims[0])

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.cfg.get("labels", ()))

    @property
    def label_data(self) -> list[str] | None:
        return list(self.labels) or None

    def label_numbers(self, names: Iterable[str | None]) -> Ints:
        numbers: dict[str | None, int] = {label: number for number, label in enumerate(self.labels)}
        try:
            return np.array([numbers[name] for name in names], np.int64)
        except KeyError as error:
            raise MmrnError(
                f"[{self.name}] The training data has the label {error}, which the component was "
                "not initialized with. List it in the component's `initialize.labels`."
            ) from None

    @property
    def is_trained(self) -> bool:
        return self.shim.shapes is not None

    @property
    def calibrator(self) -> Calibrator:
        return Calibrator(self.cfg.get("calibration", self.prior_calibration))

    @property
    def reward_function(self) -> Any:
        return look_up(rewards, self.reward)

    @property
    def reads_feedback(self) -> bool:
        return self.reward in rewards and isinstance(self.reward_function, FeedbackReward)

    def mean_reward(
        self, examples: Iterable[Example], analysis_of: Callable[[Doc], Any]
    ) -> float | None:
        """What a user's function makes of the predictions on the lines that have feedback."""
        verdicts = [
            self.reward_function.verdict(analysis_of(example.predicted), feedback)
            for example in (examples if self.reads_feedback else ())
            if (feedback := supervision(example).feedback) is not None
        ]
        return fmean(verdicts) if verdicts else None

    def initialize(
        self, get_examples: Callable[[], Iterable[Example]], *, nlp: Language | None = None
    ) -> None:
        validate_get_examples(get_examples, f"{self.name}.initialize")
        look_up(objectives, self.objective)
        look_up(rewards, self.reward)
        if self.reads_feedback and not self.takes_feedback:
            raise MmrnError(
                f"[{self.name}] can't learn from the feedback reward '{self.reward}'. "
                "mmrn_ner, mmrn_linker and mmrn_kbqa can."
            )
        self.cfg.pop("calibration", None)
        self.cfg["updates"] = 0
        shapes = self.describe(get_examples(), nlp)
        docs = (example.predicted for example in get_examples())
        sample = [doc[:50].as_doc() for doc in islice(filter(len, docs), 10)]
        sample = sample or [Doc(self.vocab, words=["sample"])]
        self.model.get_ref("tok2vec").initialize(X=sample)
        self.shim.construct(width=self.model.predict(sample).shape[1], **shapes)

    @_on_one_thread
    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        batch: Sequence[Example] = list(examples)
        validate_examples(batch, f"{self.name}.update")
        self.require_trained()
        if not any(len(example.predicted) for example in batch):
            return losses
        self.cfg["updates"] = self.cfg.get("updates", 0) + 1
        if not self.listens:
            batch = self.augment(batch)
        set_dropout_rate(self.model, drop)
        tokens, backprop = self.model.begin_update([example.predicted for example in batch])
        tokens = tokens.detach().requires_grad_()
        problem = self.make_problem(batch, tokens, self.shim.trained(drop))
        loss = torch.zeros(()) if problem is None else self.loss(problem)
        if loss.requires_grad:
            loss.backward()
        # A shared encoder waits for exactly one gradient from each listener, even if it is zero.
        backprop(torch.zeros_like(tokens) if tokens.grad is None else tokens.grad)
        if sgd:
            self.finish_update(sgd)
        losses[self.name] += loss.item()
        return losses

    @_on_one_thread
    def finish_update(self, sgd: Optimizer) -> None:
        super().finish_update(sgd)

    @_on_one_thread
    def predict(self, docs: Iterable[Doc]) -> Any:
        docs = Batch(docs)
        self.require_trained()
        with torch.inference_mode():
            return self.analyse(docs, self.encode(docs), self.shim.averaged)

    def encode(self, docs: Sequence[Doc]) -> Tensor:
        """The token vectors of a batch, for prediction."""
        if not any(len(doc) for doc in docs):
            shapes = self.shim.shapes or {}
            return torch.zeros(0, shapes["width"], device=self.shim.device)
        tokens = self.model.predict(docs)
        if self.listens and not tokens.any() and any(t.is_alpha for doc in docs for t in doc):
            raise MmrnError(
                f"[{self.name}] listens to a shared encoder that has not run. Put that encoder "
                "before it, or call nlp.replace_listeners before you source the component alone."
            )
        return tokens

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        handle_error = self.get_error_handler()
        for docs in batches(stream, batch_size):
            try:
                self.set_annotations(docs, self.predict(docs))
            except Exception as error:
                handle_error(self.name, self, docs, error)
            else:
                yield from docs

    def calibrate(self, examples: Sequence[Example]) -> None:
        judged = [self.judge(batch) for batch in batches(examples, len(examples))]
        if any(len(correct) for _, correct in judged):
            features, correct = (np.concatenate(column) for column in zip(*judged, strict=True))
            fitted = Calibrator(self.prior_calibration).fit(features, correct)
            self.cfg["calibration"] = fitted.weights

    @staticmethod
    def make_rng() -> np.random.Generator:
        """A generator for one update, drawn from the global one that spaCy seeds."""
        return np.random.default_rng(np.random.randint(2**31))  # noqa: NPY002

    def require_trained(self) -> None:
        if not self.is_trained:
            raise MmrnError(
                f"[{self.name}] has not been trained. Print a config with `python -m spacy mmrn "
                "config NAME` and train it with `python -m spacy train`, call `nlp.initialize` "
                "to train in Python, or take a trained component with "
                f"`nlp.add_pipe('{self.name}', source=trained_nlp)`.{self.untrained_advice()}"
            )

    @property
    def listens(self) -> bool:
        return any(hasattr(node, "upstream_name") for node in self.model.get_ref("tok2vec").walk())

    # Unlike spaCy's base class, these leave the vocabulary to the pipeline, which saves it once.

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        state = {"version": FORMAT_VERSION, "cfg": srsly.json_dumps(self.cfg)}
        return srsly.msgpack_dumps(state | {"model": self.model.to_bytes()})

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        state: Any = srsly.msgpack_loads(bytes_data)
        if state["version"] > FORMAT_VERSION:
            raise MmrnError(f"[{self.name}] was saved by a newer spacy-mmrn. Upgrade to load it.")
        self.cfg = srsly.json_loads(state["cfg"])
        self.model.from_bytes(state["model"])
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        Path(path).mkdir(parents=True, exist_ok=True)
        unfinished = Path(path) / "state.partial"
        unfinished.write_bytes(self.to_bytes())
        unfinished.replace(Path(path) / "state")

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        return self.from_bytes((Path(path) / "state").read_bytes())


def batches(stream: Iterable[Any], size: int) -> Iterator[list[Any]]:
    """Lists of at most `size` Docs or Examples, each closed once it holds `BATCH_WORDS`."""
    batch, words = [], 0
    for doc in stream:
        batch.append(doc)
        words += len(doc)
        if len(batch) >= size or words >= BATCH_WORDS:
            yield batch
            batch, words = [], 0
    if batch:
        yield batch
