"""MGA-Net whole: the representations of objects and edges, and the final score."""

import functools
from typing import ClassVar

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array

from mganet_jax.language import LanguageAttention
from mganet_jax.modules import ObjectModule, RelationModule
from refexp_core import boxes
from refexp_core.batch import Batch
from refexp_core.errors import InputError
from refexp_core.layers.layout import Layout
from refexp_core.layers.mlp import MLP
from refexp_core.layers.rows import Repeated
from refexp_core.model import Model, Output

MODULES = ("att", "loc", "rel_vis", "rel_loc")


class MGANet(Model):
    """The defaults are the paper's sizes.

    Its maps, with `modules` in the order given:
        word_attention: `[expressions, modules, length]`
        module_weights: `[expressions, modules]`
        module_scores: `[expressions, modules, objects]`
        att, loc: `[expressions, objects]`
        rel_vis, rel_loc: `[expressions, objects, objects]`, each row a softmax
        step_scores: `[expressions, steps + 1, objects]`, with `explain`

    Attributes:
        modules: Any of `MODULES`.
        steps: T, the number of propagation steps.
        embedding_size: Of a token's embedding.
        word_size: Of its word vector e.
        lstm_size: Of each direction's state.
        width: Of every hidden, attention and match layer.
        pool_length: What the word vectors' sum is divided by in equation 11.
    """

    phrasing: str = "mganet_release"
    modules: tuple[str, ...] = MODULES
    steps: int = 3
    embedding_size: int = 512
    word_size: int = 512
    lstm_size: int = 512
    lstm_layers: int = 2
    width: int = 512
    dropout: float = 0.0
    pool_length: int = 55

    uses_pairs: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if not self.modules or len(set(self.modules) & set(MODULES)) < len(self.modules):
            raise InputError(
                f"model.modules is {self.modules}; name one or more of {', '.join(MODULES)}, "
                "each once"
            )
        super().__post_init__()

    @nn.compact
    def __call__(self, batch: Batch, *, train: bool = False, explain: bool = False) -> Output:
        layout = Layout(batch)
        language = LanguageAttention(
            len(self.modules),
            self.vocabulary_size,
            self.embedding_size,
            self.word_size,
            self.lstm_size,
            self.lstm_layers,
            self.pool_length,
            name="language",
        )(batch)
        represented = self._represent(layout, train)

        maps = {"word_attention": language.attention, "module_weights": language.module_weights}
        per_module = []
        for index, name in enumerate(self.modules):
            s, items = language.queries[:, index], represented[name]
            if name.startswith("rel_"):
                module = RelationModule(self.width, self.steps, name=name)
                per_step, maps[name] = module(s, items, layout, every_step=explain)
                per_module.append(jnp.stack(per_step))
            else:
                scores, maps[name] = ObjectModule(self.width, name=name)(s, items, layout)
                per_module.append(scores[None])

        p = jnp.stack(jnp.broadcast_arrays(*per_module), axis=2)  # [steps, expr., modules, objects]
        total = layout.mask_scores((language.module_weights[..., None] * p).sum(2))  # eq. 12
        maps["module_scores"] = p[-1]
        if explain:
            maps["step_scores"] = total.swapaxes(0, 1)
        return Output(scores=total[-1], logits=total[-1], maps=maps)

    @nn.nowrap
    def feature_offsets(self, layer: str, feature_size: int) -> tuple[int, ...]:
        return {"f_rel_vis": (0, feature_size + 5), "f_rel_loc": (5,)}.get(layer, (0,))

    def _represent(self, layout: Layout, train: bool) -> dict[str, Array]:
        """Each module's representation of the objects or edges, shared by all expressions."""
        mlp = functools.partial(MLP, self.width, self.dropout, rectify=True)
        u, location = layout.features, layout.locations
        objects, pairs = layout.objects.real, layout.pairs.real
        x_vis = jnp.concatenate([u, location], -1)
        x_i, x_j = Repeated(x_vis, layout.pair_i), Repeated(x_vis, layout.pair_j)

        x = {}
        if "att" in self.modules or "loc" in self.modules:
            x["att"] = mlp(name="f_u")(u, counted=objects, train=train)
        if "loc" in self.modules:
            place = mlp(name="f_l")(location, counted=objects, train=train)
            x["loc"] = jnp.concatenate([x["att"], place], -1)
        if "rel_vis" in self.modules:  # eq. 5
            x["rel_vis"] = mlp(name="f_rel_vis")(x_i, x_j, counted=pairs, train=train)
        if "rel_loc" in self.modules:  # eq. 6
            box_i, box_j = layout.pair_boxes
            r_ij = boxes.relative_location(box_i, box_j)
            # Seen from an empty box, r_ij is in the thousands and would swamp the statistics.
            counted = pairs & ~boxes.is_empty(box_i)
            x["rel_loc"] = mlp(name="f_rel_loc")(r_ij, x_j, counted=counted, train=train)
        return x
