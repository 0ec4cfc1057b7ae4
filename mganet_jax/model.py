"""MGA-Net whole: the representations of objects and edges, and the final score."""

import functools
from typing import ClassVar

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array

from mganet_jax.modules import LanguageAttention, ObjectModule, RelationModule
from refexp_core import boxes
from refexp_core.batch import Batch
from refexp_core.errors import InputError
from refexp_core.layers import MLP, ExpressionGraph, ImageGraph, Repeated, mask_scores
from refexp_core.model import Model, Output

MODULES = ("att", "loc", "rel_vis", "rel_loc")


class MGANet(Model):
    """The defaults are the paper's sizes.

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
    map_axes: ClassVar[dict[str, str]] = {
        "word_attention": "_ length",  # for each of `modules`, like the next two
        "module_weights": "_",
        "module_scores": "_ objects",
        "att": "objects",
        "loc": "objects",
        "rel_vis": "objects objects",  # each row is a softmax
        "rel_loc": "objects objects",
        "step_scores": "_ objects",  # after 0, 1, ... T steps; only with `explain`
    }

    def __post_init__(self) -> None:
        if not self.modules or len(set(self.modules) & set(MODULES)) < len(self.modules):
            raise InputError(
                f"model.modules is {self.modules}; name one or more of {', '.join(MODULES)}, "
                "each once"
            )
        super().__post_init__()

    @nn.compact
    def __call__(self, batch: Batch, *, train: bool = False, explain: bool = False) -> Output:
        graph = ExpressionGraph(batch)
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
        represented = self._represent(graph.images, train)

        maps = {"word_attention": language.attention, "module_weights": language.module_weights}
        per_module = []
        for index, name in enumerate(self.modules):
            s, items = language.queries[:, index], represented[name]
            if name.startswith("rel_"):
                module = RelationModule(self.width, self.steps, name=name)
                per_step, maps[name] = module(s, items, graph, every_step=explain)
                per_module.append(jnp.stack(per_step))
            else:
                scores, maps[name] = ObjectModule(self.width, name=name)(s, items, graph)
                per_module.append(scores[None])

        p = jnp.stack(jnp.broadcast_arrays(*per_module), axis=2)  # [steps, expr., modules, objects]
        total = mask_scores((language.module_weights[..., None] * p).sum(2), batch)  # eq. 12
        maps["module_scores"] = p[-1]
        if explain:
            maps["step_scores"] = total.swapaxes(0, 1)
        return Output(scores=total[-1], logits=total[-1], maps=maps)

    @nn.nowrap
    def feature_offsets(self, layer: str, feature_size: int) -> tuple[int, ...]:
        return {"f_rel_vis": (0, feature_size + 5), "f_rel_loc": (5,)}.get(layer, (0,))

    def _represent(self, images: ImageGraph, train: bool) -> dict[str, Array]:
        """Each module's representation of the nodes or edges, shared by all expressions."""
        mlp = functools.partial(MLP, self.width, self.dropout, rectify=True)
        u, location = images.features, images.locations
        nodes, edges = images.nodes.real, images.edges.real
        x_vis = jnp.concatenate([u, location], -1)
        x_i, x_j = Repeated(x_vis, images.receivers), Repeated(x_vis, images.senders)

        x = {}
        if "att" in self.modules or "loc" in self.modules:
            x["att"] = mlp(name="f_u")(u, counted=nodes, train=train)
        if "loc" in self.modules:
            place = mlp(name="f_l")(location, counted=nodes, train=train)
            x["loc"] = jnp.concatenate([x["att"], place], -1)
        if "rel_vis" in self.modules:  # eq. 5
            x["rel_vis"] = mlp(name="f_rel_vis")(x_i, x_j, counted=edges, train=train)
        if "rel_loc" in self.modules:  # eq. 6
            box_i, box_j = images.ends(images.boxes)
            r_ij = boxes.relative_location(box_i, box_j)
            # Seen from an empty box, r_ij is in the thousands and would swamp the statistics.
            counted = edges & ~boxes.is_empty(box_i)
            x["rel_loc"] = mlp(name="f_rel_loc")(r_ij, x_j, counted=counted, train=train)
        return x
