"""Name underfitting and overfitting, from the training score beside the CV score."""

from foldwise.core.findings import Finding
from foldwise.core.training import Training
from foldwise.core.wording import number
from foldwise.steps.evaluation.rivals import constant_answers
from foldwise.steps.selection.leaderboard import Leaderboard

# Shares of the baseline's loss.
UNDERFIT_GAIN = 0.1
OVERFIT_GAP = 0.3


def fit_findings(training: Training, leaderboard: Leaderboard) -> list[Finding]:
    metric, winner = training.metric, leaderboard.winner
    rows = training.rows.take(leaderboard.scored_rows)

    baseline = metric.score(constant_answers(training, rows))
    if winner.score is None or winner.train_score is None or baseline is None:
        return []
    perfect = 1.0 if metric.greater_is_better else 0.0
    if baseline == perfect:
        return []
    train_gain, cv_gain = (
        (score - baseline) / (perfect - baseline) for score in (winner.train_score, winner.score)
    )
    scores = (
        f"{metric.title} is {number(winner.train_score)} on the training rows and "
        f"{number(winner.score)} in cross-validation"
    )
    if train_gain - cv_gain > OVERFIT_GAP:
        message = f"Overfitting: {scores}. Trust the latter; more rows would narrow the gap."
        return [Finding("overfitting", "note", message)]
    if train_gain < UNDERFIT_GAIN:
        message = (
            f"Underfitting: {scores}, against the baseline's {number(baseline)}. "
            "More telling columns would help; more rows would not."
        )
        return [Finding("underfitting", "note", message)]
    return []
