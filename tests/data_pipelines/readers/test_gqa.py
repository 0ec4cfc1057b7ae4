from data_pipelines.prepare import load_split
from data_pipelines.readers import open_reader
from data_pipelines.settings import DataSettings
from refexp_core.scene import Expression
from tests.data_pipelines.made_up import LEFT, RIGHT, changed, prepare, read, refused, write_json
from tests.data_pipelines.made_up_gqa import QUESTIONS, gqa, question


def test_questions_among_the_scene_graphs_objects(tmp_path):
    settings = gqa(tmp_path)
    full, empty = load_split(settings, "val")
    assert full.boxes.tolist() == full.regions.tolist() == [LEFT, RIGHT]
    assert (full.labels, full.image) == ((("cup", "red"), ("table",)), "07.jpg")
    assert full.expressions == (
        Expression("01", "What is the cup on?", (1,), "query", regions=(0, 0, 1)),
        Expression("1", "Is the cup red?", (), "verify", regions=(0, 0)),
        Expression("2", "Is it sunny?", (), "verify", regions=()),
    )
    assert (empty.id, len(empty.boxes), len(empty.expressions)) == ("7", 0, 1)
    assert not open_reader(settings).has_detected_boxes()


def test_released_features_bring_their_own_candidates(tmp_path):
    settings = gqa(tmp_path, QUESTIONS | {"4": question("07", "What is red?", ["5"])})
    load_split(settings, "val")  # the other candidates' records must not be reused
    settings = changed(settings, features="release")
    scene = load_split(settings, "val")[0]
    assert scene.boxes.tolist() == [[0, 0, 10, 10], [200, 100, 120, 80]]
    assert scene.regions.tolist() == [[20, 40, 80, 60], [200, 100, 120, 80]]
    assert scene.features.tolist() == [[0, 1], [2, 3]]
    answers = [(e.referents, e.missed) for e in scene.expressions]
    assert answers == [((1,), 0), ((), 0), ((), 0), ((), 1)]
    assert open_reader(settings).has_detected_boxes()


def test_what_cannot_be_matched_is_counted(tmp_path):
    odd = {
        "4": question("8", "Where?"),
        "5": question("07", "Who?", ["9"], ["9", "5"]),
        "6": question("07", "Why?") | {"isBalanced": False},
    }
    settings = gqa(tmp_path, QUESTIONS | odd)
    write_json(tmp_path / "data/testdev_balanced_questions.json", QUESTIONS)
    [(split, counts)] = prepare(settings).items()
    assert (split, counts["expressions"]) == ("val", 5)
    assert counts["notes"] == {
        "questions left out as not balanced": 1,
        "questions left out because their image has no scene graph": 1,
        "mentions of objects that the scene graph lacks": 2,
    }


def test_bad_files_are_named(tmp_path):
    with refused("val_sceneGraphs.json has none of the images"):
        read(gqa(tmp_path, {"1": question("8", "Where?")}), "val")
    with refused("question 1 of", "lacks the key 'annotations'"):
        read(gqa(tmp_path, {"1": {"imageId": "7", "question": "Where?"}}), "val")
    with refused("has no train_balanced_questions.json"):
        prepare(DataSettings("gqa", str(tmp_path)))


def test_the_real_excerpt(excerpts):
    scenes = read(DataSettings("gqa", str(excerpts / "gqa")), "val")
    named = {
        e.text: ([scene.labels[i][0] for i in e.referents], len(e.regions), len(set(e.regions)))
        for scene in scenes
        for e in scene.expressions
    }
    assert len(named) == 4
    assert named["What is this woman wearing?"] == (["pants"], 3, 2)
    assert named["Is the logo different in color than the roof?"] == ([], 4, 2)
