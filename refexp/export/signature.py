"""The inputs and outputs that all formats share."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from refexp.run import Run
from refexp_core.batch import STEP_RULES, Batch, Steps
from refexp_core.embeddings import EVIDENCE


class Spec(NamedTuple):
    dtype: str
    shape: tuple[str | int, ...]  # a name stands for a size that is left open
    meaning: str

    def open_shape(self) -> str:
        return ", ".join(map(str, self.shape))


_PER_OBJECT, _PER_STEP = ("expressions", "objects"), ("expressions", "steps")
OUTPUTS = {
    "scores": Spec("float32", _PER_OBJECT, "The highest is the answer; -1e9 for padding."),
    "logits": Spec("float32", _PER_OBJECT, "What the loss and the probabilities are made of."),
}
_STEPS = {
    "step_mask": Spec("bool", _PER_STEP, "The real steps: leaves and edges in inference order."),
    "step_source": Spec("int32", _PER_STEP, "The step that completed the edge's object, or -1."),
    "step_continues": Spec("bool", _PER_STEP, "The step before has the same subject."),
    "step_identity": Spec("bool", _PER_STEP, "The subject is the object."),
    "step_either": Spec("bool", _PER_STEP, "The subject joins its edges with 'or'."),
    "step_rank": Spec("bool", (*_PER_STEP, "ranks"), "The places that the ordinal picks, if any."),
    "step_negated": Spec("bool", _PER_STEP, "The edge must not hold."),
    "step_anchor": Spec("bool", _PER_STEP, "The ordinal is measured from the edge's object."),
    "step_middle": Spec("bool", _PER_STEP, "The ordinal counts from the middle."),
    "step_second": Spec("int32", _PER_STEP, "The step that completed a second object, or -1."),
}


def input_specs(run: Run) -> dict[str, Spec]:
    roles = len(run.preprocessor.phraser.roles)
    phrases: str | int = 1 if not roles else "steps" if roles == 1 else f"{roles}*steps"
    objects, words = ("images", "objects"), ("expressions", phrases, "length")
    rules = run.preprocessor.phraser.rules
    unused = {f"step_{field}" for field, rule in STEP_RULES.items() if rule not in rules}
    steps = {name: spec for name, spec in _STEPS.items() if roles and name not in unused}
    embeddings = {
        "phrase_embeddings": Spec(
            "float32", (*words[:2], run.preprocessor.phrase_size), "The text encoder's."
        ),
        "phrase_mask": Spec("bool", words[:2], "The phrases that are not empty."),
    }
    evidence = Spec("float32", (*words[:2], "objects", EVIDENCE), "How well each phrase fits.")
    return (
        {
            "features": Spec(
                "float32", (*objects, run.preprocessor.feature_size), "What each object looks like."
            ),
            "boxes": Spec("float32", (*objects, 4), "(x, y, w, h) in pixels."),
            "image_size": Spec("float32", ("images", 2), "(width, height) in pixels."),
            "object_mask": Spec("bool", objects, "The real objects. Padding comes last."),
            "image_index": Spec(
                "int32", ("expressions",), "The image that each expression is about."
            ),
            "tokens": Spec("int32", words, "Places in vocabulary.json's words; 0 pads."),
            "attendable": Spec("bool", words, "The tokens that may get attention."),
        }
        | steps
        | (embeddings if run.preprocessor.phrase_size else {})
        | ({"evidence": evidence} if run.preprocessor.phraser.visual else {})
    )


def open_arrays(specs: Mapping[str, Spec]) -> dict[str, jax.ShapeDtypeStruct]:
    """Stand-ins with symbolic sizes."""
    scope = jax.export.SymbolicScope()
    return {
        name: jax.ShapeDtypeStruct(
            jax.export.symbolic_shape(spec.open_shape(), scope=scope), spec.dtype
        )
        for name, spec in specs.items()
    }


def as_batch(inputs: Mapping[str, Any]) -> Batch:
    expressions, objects = inputs["tokens"].shape[0], inputs["boxes"].shape[1]
    return Batch(
        **{name: inputs[name] for name in Batch._fields if name in inputs},
        expression_mask=jnp.ones(expressions, bool),
        referents=jnp.zeros((expressions, objects), bool),
        steps=Steps._make(map(inputs.get, _STEPS)) if "step_mask" in inputs else None,
    )


def apply(run: Run, variables: Any, batch: Batch) -> dict[str, jax.Array]:
    """The outputs by name."""
    output = run.model.apply(variables, batch)
    return {name: getattr(output, name) for name in OUTPUTS}
