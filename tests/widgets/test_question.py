import pytest

import sync_widgets as sw


def test_the_static_form_shows_the_options_and_folds_the_answer():
    predict = sw.Predict("Q <b>?", options={"Yes": "first why", "No": "second why"}, answer="No")
    visible, folded = predict._html().split("<details")
    assert all(text in visible for text in ("Q &lt;b&gt;?", "Yes", "No"))
    assert [text for text in ("why", "✓") if text in visible + repr(predict)] == []
    assert all(text in folded for text in ("✓ No", "✗ Yes", "first why", "second why"))


def test_a_number_is_folded_with_its_unit():
    visible, folded = sw.Predict("How long?", answer=1250.5, unit="ms")._html().split("<details")
    assert ("250" in visible, "1,250.5 ms" in folded) == (False, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"answer": "no", "options": {"Yes": "", "No": ""}}, "not among the options"),
        ({"answer": "No", "options": ["Yes", "No"]}, "must be a dict"),
        ({"answer": "No"}, "must be a number"),
        ({"answer": float("nan")}, "must be a number"),
        ({"answer": 1, "within": -1}, "0 or more"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        sw.Predict("Q", **arguments)
