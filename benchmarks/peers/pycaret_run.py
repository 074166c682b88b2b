"""PyCaret as its users run it. Arguments: train, test, target, task, output."""

import sys

import pandas as pd
from pycaret.classification import ClassificationExperiment
from pycaret.regression import RegressionExperiment
from sklearn.metrics import log_loss

train, test, target, task, output = sys.argv[1:]
table = pd.read_csv(train)
experiment = RegressionExperiment() if task == "regression" else ClassificationExperiment()
experiment.setup(table, target=target, fold=5, log_experiment=True, session_id=0, n_jobs=2)
metric, without_probabilities = "RMSE", None
if task != "regression":
    metric, without_probabilities = "LogLoss", ["svm", "ridge"]
    experiment.add_metric("logloss", metric, log_loss, target="pred_proba", greater_is_better=False)
best = experiment.compare_models(sort=metric, exclude=without_probabilities)
model = experiment.finalize_model(experiment.tune_model(best, optimize=metric))
rows = pd.read_csv(test).drop(columns=target)
if task == "regression":
    predicted = pd.DataFrame({target: model.predict(rows)})
else:
    predicted = pd.DataFrame(model.predict_proba(rows), columns=sorted(table[target].unique()))
predicted.to_csv(output, index=False)
