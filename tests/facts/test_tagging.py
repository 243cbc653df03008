import pytest

from tests.methods.company import feed, training
from trainrec_state.errors import TrainrecError
from trainrec_state.facts.tagging import Keyphrases, Tagger


@pytest.mark.parametrize(
    ("title", "group", "level"),
    [
        ("Core Java, GUI and Rich Clients", "Java", "basic"),
        ("J2EE design patterns", "Java", "advanced"),
        ("JAVASCRIPT for Beginners", "Web", "basic"),
        ("Mastering C++", "C and C++", "advanced"),
        ("C# in practice", ".NET", "intermediate"),
        ("Python for Java developers", "Python", ""),
        ("React and React Native", "Mobile", ""),
        ("Java程序设计", "Java", ""),
        ("Excellence in service", "", ""),
        ("", "", ""),
    ],
)
def test_whole_words_tag_a_title_and_the_longest_then_the_first_wins(title, group, level):
    tagger = Tagger.load()
    assert (tagger.group(title), tagger.level(title)) == (group, level)


def test_a_script_without_spaces_matches_inside_a_title():
    assert Tagger(Keyphrases({"Data": ["数据库"]})).group("高级数据库系统") == "Data"


def test_the_catalogues_own_group_and_level_win(open_engine):
    events = [training("a", title="Core Java", group="Backend"), training("b", title="Core Java")]
    catalog = feed(open_engine(), events).state.catalog
    assert [(own.group, own.level) for own in map(catalog.training, "ab")] == [
        ("Backend", "basic"),
        ("Java", "basic"),
    ]


def test_an_edited_file_retags_a_state(open_engine, tmp_path):
    feed(open_engine("state"), [training("a", title="Forklift safety")]).close()
    edited = tmp_path / "keyphrases.toml"
    edited.write_text('[groups]\nWarehouse = ["forklift"]\n')
    assert open_engine("state", keyphrases=edited).state.catalog.training("a").group == "Warehouse"


@pytest.mark.parametrize("text", ["[groups\n", '[groups]\nJava = "java"\n', "[grups]\n"])
def test_a_faulty_file_is_named_in_the_error(tmp_path, text):
    (tmp_path / "own.toml").write_text(text)
    with pytest.raises(TrainrecError, match=r"own\.toml: cannot read the keyphrases"):
        Tagger.load(tmp_path / "own.toml")
