"""TensorFlow's SavedModel, which holds the model as StableHLO and its weights as variables."""

from pathlib import Path
from typing import Any

import jax

from data_pipelines.files import plainly_named
from data_pipelines.pipeline import tf
from refexp.export import signature
from refexp.export.formats import Inputs, Scorer
from refexp.export.formats.stablehlo import PLATFORMS, without_source_locations
from refexp.run import Run

USAGE = """
import tensorflow as tf

model = tf.saved_model.load(".")
scores = model.serve(inputs)["scores"].numpy()
"""


def write(run: Run, variables: Any, folder: Path) -> None:
    from jax.experimental import jax2tf  # imports TensorFlow, which must be quieted first

    specs = signature.input_specs(run)
    arrays, structure = jax.tree.flatten(variables)

    def model(arrays: list[jax.Array], inputs: Inputs) -> dict[str, jax.Array]:
        given = jax.tree.unflatten(structure, arrays)
        return signature.apply(run, given, signature.as_batch(inputs))

    converted = jax2tf.convert(
        model,
        polymorphic_shapes=[None, {name: spec.open_shape() for name, spec in specs.items()}],
        with_gradient=False,
        native_serialization_platforms=PLATFORMS,
    )
    module = tf.Module()
    module.weights = held = [tf.Variable(array, trainable=False) for array in arrays]
    module.serve = tf.function(
        lambda inputs: converted(held, inputs),
        input_signature=[{name: _tensor_spec(name, spec) for name, spec in specs.items()}],
        autograph=False,
    )
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    with without_source_locations(), plainly_named(folder) as path:
        tf.saved_model.save(module, str(path), signatures=module.serve, options=options)


def load(folder: Path) -> Scorer:
    with plainly_named(folder) as path:
        model = tf.saved_model.load(str(path))
    return lambda inputs: model.serve(inputs)  # keeps `model` alive, which owns the variables


def _tensor_spec(name: str, spec: signature.Spec) -> Any:
    shape = [size if isinstance(size, int) else None for size in spec.shape]
    return tf.TensorSpec(shape, spec.dtype, name)
