"""AutoGluon as its users run it. Arguments: train, test, target, task, output."""

import sys

import pandas as pd
from autogluon.tabular import TabularPredictor

train, test, target, task, output = sys.argv[1:]
metric = "root_mean_squared_error" if task == "regression" else "log_loss"
predictor = TabularPredictor(label=target, problem_type=task, eval_metric=metric).fit(
    pd.read_csv(train),
    presets="best_quality",
    time_limit=60,
    dynamic_stacking=False,
    num_stack_levels=0,
    ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
)
rows = pd.read_csv(test).drop(columns=target)
predicted = predictor.predict(rows) if task == "regression" else predictor.predict_proba(rows)
predicted.to_csv(output, index=False)
