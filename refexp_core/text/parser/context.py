"""Where the reader stands in a sentence, and so which mention the next phrase describes."""

from refexp_core.text.parser import attachment, tags
from refexp_core.text.parser.chunks import Chunk
from refexp_core.text.parser.draft import Mention
from refexp_core.text.parser.sentence import Sentence


class Context:
    """Words such as "that", "is" and "and" are cues: they say where the next phrase belongs."""

    def __init__(self, sentence: Sentence, subject: Mention) -> None:
        self.sentence = sentence
        self.subject = subject  # of the current sentence
        self.latest = subject
        self.antecedent: Mention | None = None  # the subject of the sentence before
        self.inner_subject: Mention | None = None  # the man of "the chair that the man is on"
        self.cues: dict[str, str] = {}  # the word of each kind of cue since the last phrase
        self._open_pairs: list[Mention] = []  # whose "both" or "either" awaits "and" or "or"
        self._listing: Mention | None = None  # whose relations are being parted by commas

    def start_sentence(self, subject: Mention) -> None:
        self.antecedent, self.subject = self.subject, subject
        self.inner_subject, self._open_pairs, self._listing = None, [], None

    def host(self, chunk: Chunk, is_place: bool = False) -> Mention:
        """The mention that the phrase at `chunk` describes."""
        cues, tagged = self.cues, self.sentence.tags
        first = chunk.start
        while tagged[first] == tags.ADVERB and first + 1 < chunk.end:
            first += 1
        tag, word = tagged[first], self.sentence.words[first]
        if "stop" in cues:
            host = self.subject
        elif "conjunction" in cues or ("comma" in cues and "relative" not in cues):
            host = self.host_of_conjunct(word, tag == tags.PARTICIPLE and "copula" not in cues)
        elif "relative" in cues:
            host = attachment.of_relative_clause(self.latest, cues["relative"])
        elif tag == tags.FINITE_VERB or cues.get("copula", "being") != "being":
            host, self.inner_subject = self.inner_subject or self.subject, None
        elif tag == tags.PARTICIPLE:
            host = attachment.of_participle(self.latest, word)
        elif is_place:
            host = attachment.of_place(self.latest)
        else:
            host = attachment.of_preposition(self.latest, word)
        if "correlative" in cues:
            self._open_pairs.append(host)
        return host

    def host_of_conjunct(self, word: str = "", is_participle: bool = False) -> Mention:
        """The host of a phrase that opens with `word`, after "and", "or" or a comma."""
        ends_list = "conjunction" in self.cues
        listing, self._listing = self._listing, None
        if self._open_pairs:
            return self._open_pairs.pop() if ends_list else self._open_pairs[-1]
        if listing is not None:
            host = listing
        elif ends_list and "comma" in self.cues:
            host = self.subject
        else:
            host = attachment.of_conjunct(self.latest, word, is_participle)
        if not ends_list:
            self._listing = host
        return host

    def close_pair(self, host: Mention) -> None:
        if self._open_pairs and self._open_pairs[-1] is host:
            self._open_pairs.pop()
