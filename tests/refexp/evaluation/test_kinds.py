import pytest

from refexp.evaluation.kinds import kinds_of


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("zebra", "other"),
        ("the guy on the left", "position"),
        ("woman in a white top", "appearance"),
        ("man with glasses", "appearance"),
        ("the man left of the dog", "relation"),
        ("the red cup behind the plate", "appearance relation"),
        ("the man who is not wearing a hat", "appearance negation"),
        ("second zebra from the left", "position ordinal"),
        ("leftmost zebra", "position ordinal"),
        ("the tallest man", "ordinal"),
        ("most", "other"),
        ("a cup on " * 200, "other"),  # past the parser's limits
    ],
)
def test_kinds(text, kinds):
    assert kinds_of(text) == tuple(kinds.split())
