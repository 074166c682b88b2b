"""FLAML as its users run it. Arguments: train, test, target, task, output."""

import sys

import pandas as pd
from flaml import AutoML

train, test, target, task, output = sys.argv[1:]
search = AutoML()
search.fit(
    dataframe=pd.read_csv(train),
    label=target,
    task="regression" if task == "regression" else "classification",
    metric="rmse" if task == "regression" else "log_loss",
    time_budget=60,
    n_jobs=2,
    seed=0,
)
rows = pd.read_csv(test).drop(columns=target)
if task == "regression":
    predicted = pd.DataFrame({target: search.predict(rows)})
else:
    predicted = pd.DataFrame(search.predict_proba(rows), columns=search.classes_)
predicted.to_csv(output, index=False)
