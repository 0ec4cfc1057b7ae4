"""Parses a referring expression into a language graph, by rules and word lists.

1. `guesses` respells the tokens (`spelling`) and looks up their tags (`lexicon`).
2. `tagger` settles ambiguous tags, by `content_tags` and `function_tags`.
3. `sentence` groups the words into chunks.
4. `builder` links the chunks into a `draft`, by the rules of `noun_phrases` and `relations`.
   `attachment` says what a phrase describes, and `coordination` what "and" and "or" do.
5. `adjectives` and `anaphora` complete the draft, and `assembly` makes the graph, with `ordinals`.

`doubts` notices what a finished graph cannot say of its sentence.

A new wording of a known construction needs only an entry in `respellings.toml`. A new construction
needs its words in a .toml file, a tag, a place in `sentence._CHUNK` and a rule in step 4 or 5.
"""

from ...errors import MAX_EDGES, MAX_NODES, InputError
from ..graph import LanguageGraph, Node
from ..tokens import split_expression
from . import lexicon, tags
from .adjectives import split_adjectives
from .anaphora import resolve_anaphora
from .assembly import assemble
from .builder import GraphBuilder
from .draft import Draft
from .sentence import Sentence, find_head, split_chunks

__all__ = ["parse", "parse_or_none", "single_node"]


def parse(text: str) -> LanguageGraph:
    """The graph, or one node for text that cannot be structured. Text past a limit is refused."""
    return parse_or_none(text) or single_node(text)


def parse_or_none(text: str) -> LanguageGraph | None:
    """The graph, or None for text that cannot be structured. Text past a limit is refused."""
    tokens = split_expression(text)
    sentence = Sentence(tokens)
    builder = GraphBuilder(sentence)
    builder.build()
    draft, referent = builder.draft, builder.context.subject
    if not referent.words and not _is_subject_left_out(draft):
        return None
    if tags.JOINER in sentence.tags or tags.NON in sentence.tags:
        split_adjectives(draft)
    if len(draft.mentions) == 1:
        return assemble(draft, tokens, referent)
    if len(draft.mentions) > MAX_NODES or len(draft.links) > MAX_EDGES:
        raise _too_large(len(draft.mentions))
    resolve_anaphora(draft)
    graph = assemble(draft, tokens, referent)
    draft.unlink()
    nodes, edges = len(graph.nodes), len(graph.edges)
    if nodes > MAX_NODES or edges > MAX_EDGES:
        raise _too_large(nodes)
    is_tree = builder.context.antecedent is None and edges < nodes
    return graph if is_tree or _has_order(graph) else None


def _is_subject_left_out(draft: Draft) -> bool:
    """True of "behind the catcher", but "standing left player" is more likely one noun phrase."""
    if not draft.links:
        return False
    if any(link.negated for link in draft.links):
        return True
    link = draft.links[0]
    if link.identity or link.object.determiner or " " in link.relation:
        return True
    return link.relation in lexicon.HAVING | lexicon.SHARPENED - {"next"}


def _too_large(nodes: int) -> InputError:
    name, limit = ("nodes", MAX_NODES) if nodes > MAX_NODES else ("edges", MAX_EDGES)
    return InputError(f"the expression's graph has too many {name}; the limit is {limit}")


def _has_order(graph: LanguageGraph) -> bool:
    """False for sentences that nothing connects, and for references that run in a circle."""
    try:
        graph.inference_order()
    except InputError:
        return False
    return True


def single_node(text: str) -> LanguageGraph:
    """The graph whose one node holds the whole text, headed by its first noun phrase."""
    tokens = split_expression(text)
    sentence = Sentence(tokens)
    head = next(iter(sentence.words or tokens), "")
    if tags.NOUN in sentence.tags:
        for chunk in reversed(split_chunks(sentence)):
            if chunk.kind == "noun":
                head = sentence.words[find_head(sentence, chunk.start, chunk.end)]
                break
    return LanguageGraph(tuple(tokens), (Node(" ".join(tokens), head, (0, len(tokens))),), (), 0)
