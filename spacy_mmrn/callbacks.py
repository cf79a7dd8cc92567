"""What must happen during `spacy train` that a component can't do: it never sees the dev set."""

from collections.abc import Callable

from spacy.language import Language
from spacy.training import Example
from spacy.util import registry, resolve_dot_names

from .pipe import RewardPipe

# Enough to fit a few weights, and quick beside the evaluation that comes before each call.
CALIBRATION_WORDS = 30_000


@registry.callbacks("spacy_mmrn.Calibrate.v1")
def create_calibration() -> Callable[[Language], Language]:
    """For `training.before_to_disk`: fit every trained component's confidence to the dev set."""
    dev: list[Example] = []

    def calibrate_on_dev(nlp: Language) -> Language:
        training = nlp.config.interpolate()["training"]
        if not dev:
            (corpus,) = resolve_dot_names(nlp.config.interpolate(), [training["dev_corpus"]])
            examples = list(corpus(nlp))
            dev.extend(examples[:: sum(map(len, examples)) // CALIBRATION_WORDS + 1])
        calibrate(nlp, dev, frozen=training["frozen_components"])
        return nlp

    return calibrate_on_dev


def calibrate(nlp: Language, examples: list[Example], frozen: list[str] | None = None) -> None:
    """Fit the confidence of the pipeline's components to examples that they didn't train on."""
    pending = {
        name
        for name, component in nlp.pipeline
        if isinstance(component, RewardPipe) and name not in (frozen or ())
    }
    docs = [example.predicted.copy() for example in examples]
    for name, component in nlp.pipeline:
        if isinstance(component, RewardPipe) and name in pending:
            pairs = zip(docs, examples, strict=True)
            component.calibrate([Example(doc, example.reference) for doc, example in pairs])
            pending.remove(name)
        if not pending:
            break
        # Later components are calibrated on what they will really be given.
        docs = list(component.pipe(docs) if hasattr(component, "pipe") else map(component, docs))
