import pytest

from trainrec_state.errors import TrainrecError


def answers(*scores, header="score"):
    rows = "".join(f"L1,q,2024-01-01,{score}\n" for score in scores)
    return f"learner_id,question_id,at,{header}\n{rows}"


@pytest.mark.parametrize(
    ("text", "scores"),
    [
        (answers(1, 85, "50%", 0), [0.01, 0.85, 0.5, 0]),
        (answers(1, 0, 0.5), [1, 0, 0.5]),
        (answers(1, 8, header="Score (out of 10)"), [0.1, 0.8]),
        (answers("1,4", "8,10", header="score,max_score"), [0.25, 0.8]),
    ],
)
def test_the_column_shows_what_scores_are_out_of(read, text, scores):
    assert [event.score for event in read(text)] == scores


def test_a_file_sorted_by_score_shows_its_scale_at_the_end(read):
    assert read(answers(*[0] * 1200, 1, 60))[-2].score == 0.01


def test_small_marks_need_their_maximum_named(read):
    with pytest.raises(TrainrecError, match="--max-score"):
        read(answers(1, 8))
    assert [event.score for event in read(answers(1, 8), max_score=10)] == [0.1, 0.8]
