"""Puts an everyday phrase into English.

A clause belongs to the noun just before it. A noun with "the" is singular, and one with a numeral
has it, only where that many objects fit.
"""

from random import Random
from typing import Literal

from data_pipelines.shapes.everyday import words
from data_pipelines.shapes.everyday.meaning import EVERY, Condition, Phrase
from data_pipelines.shapes.everyday.superlatives import by_distance, by_order
from data_pipelines.shapes.everyday.voice import Voice, be, words_of

# A landmark of several objects means any of them; a member of a list means all of them.
Role = Literal["referent", "landmark", "member"]


class Speaker:
    """Says one phrase. Its construction chooses among wordings that would all be true."""

    def __init__(self, rng: Random, construction: str, referent: Phrase) -> None:
        self._construction, self._voice = construction, Voice(rng, referent)
        self._any, self._chance, self._noun = self._voice.any, self._voice.chance, self._voice.noun

    def sentence(self) -> str:
        phrase = self._voice.referent
        text = "" if self._is_list(phrase) else self._short_form(phrase) or self._question(phrase)
        if not text:
            text = self._noun_phrase(phrase, "referent")
            if self._chance(0.15):
                text = self._any(words.REQUESTS).format(text)
        return text[0].upper() + text[1:] if self._chance(0.5) else text

    def _short_form(self, phrase: Phrase) -> str:
        """A sentence without a noun of its own, such as "not red" or "left of the cube"."""
        if phrase.attributes or phrase.pick or len(phrase.conditions) != 1 or self._chance(0.85):
            return ""
        return self._predicate(phrase.conditions[0], plural=False)

    def _question(self, phrase: Phrase) -> str:
        if phrase.pick or not phrase.conditions or self._chance(0.94):
            return ""
        plural = self._is_plural(phrase, "referent")
        clause = self._predicates(phrase.conditions, plural)
        subject = self._noun(phrase, plural) + self._half(phrase)
        return f"{self._any('which|which|what')} {subject} {be(plural)} {clause}?"

    def _noun_phrase(self, phrase: Phrase, role: Role) -> str:
        if phrase.pick:
            return self._picked(phrase, role)
        if self._is_list(phrase):
            return self._list(phrase.conditions[0].landmarks, role)
        if other := self._the_other(phrase, role):
            return other
        plural = self._is_plural(phrase, role)
        adjective, conditions = self._leading_adjective(phrase, plural and role == "referent")
        noun, count = adjective + self._noun(phrase, plural), phrase.objects.bit_count()
        if role == "referent" and self._construction == "number":
            numeral = self._any(words.NUMERALS[count])
            both = (
                "|both {1}|both of the {1}|a pair of {1}|a couple of {1}"
                if count == 2
                else "|all {0} {1}"
            )
            head = self._any("{0} {1}|{0} {1}|the {0} {1}|the {0} {1}" + both).format(numeral, noun)
        elif role == "referent" and not (adjective or words_of(phrase)) and self._chance(0.3):
            head, plural = self._any("everything|everything|anything"), False
        elif role == "referent" and plural and not adjective and self._chance(0.08):
            head, plural = f"{self._any('every|each')} {self._noun(phrase, False)}", False
        elif role == "referent" and plural and noun.endswith("things") and self._chance(0.1):
            head, plural = self._any("the |all the |") + noun.replace("things", "stuff"), False
        elif role == "referent" and plural:
            head = self._any("the |the |the |the |the |||all |all the |all of the |any ") + noun
        elif role == "landmark" and (count != 1 or self._chance(0.1)):
            head = self._any((_a(noun), _a(noun), f"any {noun}"))
        elif role == "referent" and self._chance(0.25):
            head = self._any((noun, noun, _a(noun)))
        else:
            head = f"the {noun}"
        return head + self._half(phrase) + self._clause(phrase, conditions, plural, role)

    def _is_plural(self, phrase: Phrase, role: Role) -> bool:
        if role == "landmark":
            return False
        several = phrase.objects.bit_count() > 1 or "half" in dict(phrase.attributes)
        return several or self._chance(0.4 if role == "referent" else 0.2)

    def _is_list(self, phrase: Phrase) -> bool:
        relations = [condition.relation for condition in phrase.conditions]
        return self._construction == "or_phrases" and relations == ["is"]

    def _list(self, members: tuple[Phrase, ...], role: Role) -> str:
        if role == "landmark":  # "left of A and B" would mean of both
            return _listed([self._noun_phrase(each, role) for each in members], "or")
        said = [self._noun_phrase(each, "member") for each in members]
        # In "red things and balls", the balls could be red too.
        are_nouns = all(_is_word(each) and not _is_adjective(each) for each in members)
        if are_nouns and self._chance(0.5):
            said = [self._noun(each, True) for each in members]
        joint = self._any("and|and|and|and|or|or|or|plus|as well as")
        opening = {"and": "both ", "or": "either "}.get(joint, "") if len(said) == 2 else ""
        return (opening if self._chance(0.15) else "") + _listed(said, joint)

    def _the_other(self, phrase: Phrase, role: Role) -> str:
        """For a landmark of the phrase's own kind."""
        if self._construction != "other" or not phrase.conditions or len(phrase.attributes) != 1:
            return ""
        relation, (landmark,), negated = phrase.conditions[0]
        if not set(phrase.attributes) <= set(landmark.attributes):
            return ""
        plural = self._is_plural(phrase, role)
        noun = self._noun(phrase, plural)
        if negated and role == "referent":
            forms = "find {0}; the other {1}|the other {1}, not {0}|not {0} but the other {1}"
            forms += "|the other {1} besides {0}"
            return self._any(forms).format(self._noun_phrase(landmark, "landmark"), noun)
        if negated or landmark.attributes != phrase.attributes:
            return ""
        only_two = landmark.objects.bit_count() == 2 and not landmark.conditions
        others = "the other|the other|another" if only_two else "another|some other|a different"
        head = f"the {noun}" if plural or phrase.objects.bit_count() == 1 else _a(noun)
        opening = f" that {be(plural)}" if self._chance(0.5) else ""
        clause = self._clause(landmark, landmark.conditions, False, "landmark")
        return (
            f"{head}{opening} {self._any(words.RELATIONS[relation])} "
            f"{self._any(others)} {self._noun(landmark, False)}{clause}"
        )

    def _picked(self, phrase: Phrase, role: Role) -> str:
        assert phrase.pick
        plural, anchor = phrase.pick.number > 1, phrase.pick.anchor
        noun = self._noun(phrase, plural)
        the = "" if role == "referent" and self._chance(0.1) else "the "
        if anchor:
            form = self._any(by_distance(self._voice, phrase.pick, noun))
            return f"{the}{form} {self._noun_phrase(anchor, 'landmark')}"
        as_place = self._construction in ("place", "middle", "number")
        forms = by_order(self._voice, phrase, noun, as_place)
        if self._construction == "or_phrases":  # "the largest of the cubes or the balls" is unclear
            forms = [form for form in forms if " of the " not in form]
        form = self._any(forms)
        if form.endswith(noun):
            return the + form + self._clause(phrase, phrase.conditions, plural, role)
        return the + form + self._relative(phrase.conditions, plural)

    def _half(self, phrase: Phrase) -> str:
        half = dict(phrase.attributes).get("half")
        return f" {self._voice.place(half)}" if half else ""

    def _leading_adjective(self, phrase: Phrase, plural: bool) -> tuple[str, tuple[Condition, ...]]:
        """The first condition as "non-red" or "red or cyan", and the conditions that remain."""
        if phrase.conditions and phrase.conditions[0].relation == "is":
            (_, others, negated), rest = phrase.conditions[0], phrase.conditions[1:]
            if all(map(_is_adjective, others)):
                said = [self._voice.adjective(each) for each in others]
                colors = all(each.attributes[0][0] == "color" for each in others)
                if negated and len(said) == 1 and self._chance(0.25):
                    return f"{self._any('non-|non-|non-|non ')}{said[0]} ", rest
                if not negated and len(said) > 1 and colors and self._chance(0.6):
                    return f"{_listed(said, self._any('or|or|and') if plural else 'or')} ", rest
        return "", phrase.conditions

    def _clause(
        self, phrase: Phrase, conditions: tuple[Condition, ...], plural: bool, role: Role
    ) -> str:
        if len(conditions) != 1 or "half" in dict(phrase.attributes):
            return self._relative(conditions, plural)
        relation, others, negated = condition = conditions[0]
        if relation == "is":
            # An exception after a landmark would be taken for the referent's.
            if not negated or role != "referent" or self._chance(0.3):
                return self._relative(conditions, plural)
            if any(map(_is_adjective, others)) and self._construction != "not_phrase":
                return self._relative(conditions, plural)
            said = [self._excepted(phrase, each) for each in others]
            return f"{self._any('||||,')} {self._any(words.EXCEPT)} {_listed(said, 'and')}"
        if self._chance(0.5) or (negated and relation in words.KINDS):
            return self._relative(conditions, plural)
        if relation in words.KINDS:
            same = self._any(words.SAME["alone"]).format(self._any(words.KINDS[relation]))
            return f" {same} {self._noun_phrase(others[0], 'landmark')}"
        return f" {self._predicate(condition, plural)}"

    def _excepted(self, phrase: Phrase, other: Phrase) -> str:
        is_among = other.attributes == phrase.attributes and not other.conditions
        if other.pick and not other.pick.rank and is_among and self._chance(0.5):
            return f"the {self._any(words.SUPERLATIVES[other.pick.order])}{self._any('| one')}"
        return self._noun_phrase(other, "member")

    def _relative(self, conditions: tuple[Condition, ...], plural: bool) -> str:
        if not conditions:
            return ""
        that, (relation, others, negated) = self._any("that|that|that|which"), conditions[0]
        if len(conditions) == 1 and relation in words.KINDS and self._chance(0.4):
            have = "have" if plural else "has"
            same = "the same {} as"
            if negated and self._chance(0.5):
                same = self._any("a different {} than|a different {} from")
            elif negated:
                have = ("do" if plural else "does") + self._any(" not have|n't have")
            same = same.format(self._any(words.KINDS[relation]))
            return f" {that} {have} {same} {self._noun_phrase(others[0], 'landmark')}"
        clause = f"{be(plural)} {self._predicates(conditions, plural)}"
        if clause.startswith(("is not ", "are not ")) and self._chance(0.35):
            clause = clause.replace(" not ", "n't ", 1)
        elif len(conditions) == 1 and not negated and self._chance(0.08):
            clause = self._with_verb(clause, conditions[0], plural)
        return f" {that} {clause}"

    def _with_verb(self, clause: str, condition: Condition, plural: bool) -> str:
        """Says "sits behind" for "is behind", and "looks red" for "is red"."""
        relation, others, _ = condition
        rest, ending = clause.partition(" ")[2], "" if plural else "s"
        if relation == "is" and len(others) == 1 and " " not in rest and _is_adjective(others[0]):
            return f"look{ending} {rest}"
        is_placed = rest.startswith(("behind", "in front", "to the", "next to", "between"))
        return f"{self._any(words.POSTURES)}{ending} {rest}" if is_placed else clause

    def _predicates(self, conditions: tuple[Condition, ...], plural: bool) -> str:
        if len(conditions) == 1:
            return self._predicate(conditions[0], plural)
        first, second = conditions
        if first.negated and second.negated and self._chance(0.6):
            said = [self._predicate(each._replace(negated=False), plural) for each in conditions]
            return f"neither {said[0]} nor {said[1]}"
        joint = self._any("and|but") if first.negated != second.negated else "and"
        # In "not red and left of it", the "not" could cover both.
        verb = f"{be(plural)} " if first.negated and joint == "and" else ""
        return f"{self._predicate(first, plural)} {joint} {verb}{self._predicate(second, plural)}"

    def _predicate(self, condition: Condition, plural: bool) -> str:
        """What follows "is" or "are"."""
        relation, others, negated = condition
        no = "not " if negated else ""
        if relation == "is":
            if len(others) == 1 or all(map(_is_word, others)):
                said = [self._complement(each, plural) for each in others]
            else:  # in "not red cubes or balls", the balls could be red too
                said = [self._noun_phrase(each, "member") for each in others]
            if len(said) == 2 and self._chance(0.6 if negated else 0.3):
                return ("neither {} nor {}" if negated else "either {} or {}").format(*said)
            return no + _listed(said, "or")
        if relation.startswith(EVERY):
            link = self._any(words.RELATIONS[relation.removeprefix(EVERY)])
            one, several = (self._noun(others[0], plural) for plural in (False, True))
            forms = [f"every {one}", f"all the {several}", f"all {several}"]
            if link.endswith("than"):
                forms += [f"any {one}", f"any of the {several}", f"the {several}"]
            return f"{link} {self._any(forms)}"
        if relation in words.KINDS:
            differs = negated and self._chance(0.6)
            link = self._any(words.SAME["different" if differs else "after_be"])
            link, no = link.format(self._any(words.KINDS[relation])), "" if differs else no
        else:
            link = self._any(words.RELATIONS[relation])
            if link in words.AFTER_RIGHT and self._chance(0.2):
                link = f"right {link}"  # often, since it must be told from the side
            elif "than" not in link and not negated and self._chance(0.08):
                link = f"{self._any(words.HEDGES)} {link}"
        if relation == "between" and len(others) == 1:
            return f"{no}{link} the {self._any('two |two |')}{self._noun(others[0], True)}"
        landmarks = " and ".join(self._noun_phrase(each, "landmark") for each in others)
        if no and landmarks.startswith("any ") and relation != "between" and self._chance(0.5):
            return f"{link} no {landmarks.removeprefix('any ')}"
        if link.endswith("than") and landmarks.startswith("any ") and not negated:
            landmarks = _a(landmarks.removeprefix("any "))  # "than any" means than every one
        return f"{no}{link} {landmarks}"

    def _complement(self, phrase: Phrase, plural: bool) -> str:
        if _is_adjective(phrase):
            kind, value = phrase.attributes[0]
            made_of = kind == "material" and self._chance(0.25)
            return f"made of {value}" if made_of else self._voice.adjective(phrase)
        is_named = phrase.objects.bit_count() == 1 and self._construction == "not_phrase"
        if phrase.pick or phrase.conditions or (is_named and self._chance(0.5)):
            return self._noun_phrase(phrase, "member" if plural else "landmark")
        noun = self._noun(phrase, plural)
        return noun if plural else _a(noun)


def _is_word(phrase: Phrase) -> bool:
    return len(phrase.attributes) == 1 and not (phrase.conditions or phrase.pick)


def _is_adjective(phrase: Phrase) -> bool:
    return _is_word(phrase) and phrase.attributes[0][0] != "shape"


def _listed(items: list[str], joint: str) -> str:
    return f"{', '.join(items[:-1])} {joint} {items[-1]}" if len(items) > 1 else items[0]


def _a(noun: str) -> str:
    return f"an {noun}" if noun[0] in "aeiou" else f"a {noun}"
