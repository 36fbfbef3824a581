from brainnb.models.recogniser import recipes


def test_newbob_holds_then_halves_then_stops():
    accuracies = [0.1, 0.1, 0.3, 0.302, 0.31, 0.3105]
    assert [recipes.newbob(accuracies[:n], 6) for n in range(1, 7)] == [1, 1, 1, 0.5, 0.25, 0]
