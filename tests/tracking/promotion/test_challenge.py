import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, root_mean_squared_error

from foldwise import Problem
from foldwise.core.metrics import METRICS, Answers
from foldwise.runtime.blend import Blend, Member, Reading, Scaling
from foldwise.runtime.decision import Decision
from foldwise.runtime.features import Encoder
from foldwise.runtime.model import SupervisedModel
from foldwise.steps.data.loading import load_dataset
from foldwise.steps.evaluation.intervals import Resampler
from foldwise.tracking.promotion.challenge import beyond_noise, challenge
from foldwise.tracking.promotion.exposure import Exposure
from support import TITANIC, mixed_table


class Fitted:
    """A linear model of a table, with no search: `weak` shrinks it almost to the baseline."""

    def __init__(self, table, weak=False, **options):
        self.dataset = load_dataset(Problem(data=table, target="y", **options))
        self.exposure = Exposure.of(self.dataset)
        training = self.dataset.training
        target, rows = training.target, training.rows
        columns = [training.columns[name] for name in training.features]
        encoder = Encoder(columns, "linear", target.task).fit(rows.table, rows.y)
        penalty, classes = (1e4 if weak else 1), len(target.classes)
        estimator = LogisticRegression(alpha=penalty) if classes else Ridge(penalty)
        estimator.fit(encoder.transform(rows.table), rows.y)
        reading = Reading("predict_proba", classes, np.arange(classes))
        member = Member(
            "", 1, encoder, estimator, reading if classes else Reading("predict"), Scaling()
        )
        self.model = SupervisedModel(
            columns=columns,
            target=target.spec,
            task=target.task,
            metric=training.metric.name,
            classes=target.classes,
            positive=target.positive,
            blend=Blend([member]),
            decision=Decision(),
        )

    def against(self, champion, **history):
        return challenge(champion.model, champion.exposure, self.model, self.dataset, **history)

    def shared_rows(self, champion):
        return self.dataset.holdout.table[champion.exposure.meet(self.dataset).fair]

    def trained_on(self, column):
        return set(self.dataset.training.rows.table[column])


TABLE = mixed_table(1500)


def test_a_clearly_better_model_wins_and_a_clearly_worse_one_loses_despite_newer_data():
    weak, good = Fitted(TABLE, weak=True), Fitted(TABLE[:1000])
    won, lost = good.against(weak), weak.against(good)
    assert won.promote and "beyond noise" in won.reason
    assert not lost.promote and lost.newer_data
    holdout = good.dataset.holdout
    for score, fitted in [(won.challenger_score, good), (won.champion_score, weak)]:
        assert score == pytest.approx(log_loss(holdout.y, fitted.model.estimates(holdout.table)))


@pytest.mark.parametrize("table", [TABLE.sample(frac=1, random_state=1), TABLE[:1400]])
def test_an_equal_model_of_the_same_or_older_rows_does_not_replace_the_champion(table):
    comparison = Fitted(table).against(Fitted(TABLE))
    assert (comparison.promote, comparison.newer_data) == (False, False)


def test_a_champion_that_uses_a_dropped_column_stays_unless_it_is_beaten():
    stays = Fitted(TABLE, drop="size").against(Fitted(TABLE))
    assert not stays.promote and stays.arguable and "uses size" in stays.reason
    assert stays.champion_score < stays.challenger_score
    assert Fitted(TABLE, drop="colour").against(Fitted(TABLE, weak=True)).promote


def test_rows_that_the_champion_left_out_as_repeats_are_not_newer_data():
    options = {"data": TITANIC, "target": "Survived"}
    narrow = load_dataset(Problem(**options, drop=["Name", "Ticket", "Cabin"]))
    whole = load_dataset(Problem(**options))
    assert len(narrow.training.rows) < len(whole.training.rows)
    assert not Exposure.of(narrow).meet(whole).newer


def trial_changes_the_champion(random, metric, rows=200, challengers=50):
    """Each model errs as much as any other, in a way of its own."""
    signal = random.normal(size=rows)
    y = (2 * signal + random.logistic(size=rows) > 0).astype(int)
    resampler = Resampler(np.arange(rows), seed=0)

    def model():
        share = expit(2 * signal + random.normal(size=rows))
        return Answers(y, np.column_stack([1 - share, share]), 1)

    champion = model()
    return any(
        beyond_noise(resampler.gain(metric, model(), champion), rows, looks)
        for looks in range(2, challengers + 2)
    )


def test_fifty_equal_challengers_seldom_change_the_champion():
    trials = [
        trial_changes_the_champion(np.random.default_rng(seed), METRICS["log_loss"])
        for seed in range(60)
    ]
    assert np.mean(trials) <= 0.1


def test_a_much_better_model_still_wins_on_a_worn_hold_out():
    assert Fitted(TABLE).against(Fitted(TABLE, weak=True), looks=200).promote


def test_a_champion_that_misses_a_requirement_loses():
    champion = Fitted(TABLE)
    champion.model.decision = Decision(positive=champion.model.positive, threshold=0.95)
    assert not Fitted(TABLE).against(champion).promote
    comparison = Fitted(TABLE, require="recall>=0.6").against(champion)
    assert comparison.promote and "recall>=0.6" in comparison.reason
    again = Fitted(TABLE, require="recall>=0.6").against(champion, same_requirements=True)
    assert not again.promote


@pytest.mark.parametrize(
    ("table", "why"),
    [
        (TABLE.drop(columns="size"), "lacks size"),
        (TABLE.assign(size=np.nan), "blank throughout"),
        (TABLE.assign(size=np.where(TABLE["size"] > 0, "big", "small")), "blank throughout"),
        (TABLE.assign(y=TABLE["y"].str[0]), "classes are others"),
        (mixed_table(1500, "regression"), "its task is binary"),
    ],
)
def test_a_broken_export_does_not_unseat_the_champion(table, why):
    comparison = Fitted(table).against(Fitted(TABLE[:1000]))
    assert not comparison.promote and comparison.failed and why in comparison.reason


def test_a_champion_that_trained_on_all_of_the_hold_out_cannot_be_compared():
    comparison = Fitted(TABLE).against(Fitted(TABLE, weak=True, test=mixed_table(200, seed=1)))
    assert (comparison.promote, comparison.rows) == (False, 0)
    assert "no fair comparison" in comparison.reason


def test_a_class_that_the_champion_never_saw_counts_against_it():
    table = mixed_table(1500, "multiclass")
    champion = Fitted(table[table["y"] != "high"])
    comparison = Fitted(table).against(champion)
    assert comparison.promote and comparison.champion_score > 2 * comparison.challenger_score


NUMBERED = TABLE.assign(
    row=[f"r{i}" for i in range(1500)], shop=[f"s{i // 3}" for i in range(1500)]
)


@pytest.mark.parametrize(
    ("then", "now"),
    [
        ({"drop": "shop"}, {"drop": "shop", "id": "row"}),
        ({"drop": "shop"}, {"group": "shop"}),
        ({"group": "shop"}, {"drop": "shop"}),
    ],
)
def test_shared_rows_are_new_to_both_when_the_hold_out_has_moved(then, now):
    champion, challenger = Fitted(NUMBERED[:1000], **then), Fitted(NUMBERED, **now)
    unit = "shop" if "group" in then | now else "row"
    held = challenger.dataset.holdout.table
    expected = held[~held[unit].isin(champion.trained_on(unit))]
    assert 50 < len(expected) < len(held)
    assert set(challenger.shared_rows(champion)["row"]) == set(expected["row"])


def test_a_row_with_a_corrected_label_is_still_known():
    champion = Fitted(TABLE, test=mixed_table(200, seed=1))
    flipped = TABLE.assign(y=TABLE["y"].map({"yes": "no", "no": "yes"}))
    assert Fitted(flipped).shared_rows(champion).empty


def test_natural_repeats_leave_rows_to_compare_on():
    table = TABLE.assign(size=TABLE["size"].round()).drop(columns="age")
    challenger = Fitted(table)
    comparison = challenger.against(Fitted(table[:1000], weak=True))
    assert comparison.promote and comparison.rows == len(challenger.dataset.holdout)


def test_an_exposure_is_stored_whole(tmp_path):
    exposure = Fitted(NUMBERED, group="shop").exposure
    exposure.save(tmp_path / "seen.npz")
    np.testing.assert_equal(vars(Exposure.load(tmp_path / "seen.npz")), vars(exposure))


def day_of_rows(day, rows, changed):
    random = np.random.default_rng([day, rows])
    a, b = random.normal(size=(2, rows))
    y = 2 * a + (-2 if changed else 2) * b + random.normal(size=rows)
    names = [f"d{day}r{i}" for i in range(rows)]
    return pd.DataFrame({"row": names, "day": day, "a": a, "b": b, "y": y})


@pytest.mark.parametrize("time", [None, "day"])
@pytest.mark.parametrize("changes", [False, True])
def test_thirty_nights(time, changes):
    """The file grows and is reshuffled; on night 12 the world may change, and on three nights the
    model is bad. Each is judged on 4,000 rows of the world as it is, which no model has met."""
    options = {"drop": ["row", "day"], "time": time}
    days = [day_of_rows(day, 60, False) for day in range(10)]
    champion, crowned, errors = Fitted(pd.concat(days), **options), 0, []
    for night in range(1, 31):
        changed = changes and night >= 12
        days.append(day_of_rows(9 + night, 60, changed))
        table = pd.concat(days).sample(frac=1, random_state=night)
        challenger = Fitted(table, weak=night in (4, 11, 29), **options)

        shared = set(challenger.shared_rows(champion)["row"])
        assert shared == set(challenger.dataset.holdout.table["row"])
        assert shared.isdisjoint(champion.trained_on("row") | challenger.trained_on("row"))

        world = day_of_rows(0, 4000, changed)
        old, new = (
            root_mean_squared_error(world["y"], fitted.model.estimates(world))
            for fitted in (champion, challenger)
        )
        if challenger.against(champion).promote:
            assert new < 1.03 * old, f"a clearly worse model was promoted on night {night}"
            champion, crowned, old = challenger, night, new
        assert night - crowned < 7, f"the champion is stale on night {night}"
        errors.append(old)
    assert errors[-1] < (0.75 * errors[11] if changes else 1.03)
