"""Answers from scikit-learn and statsmodels. Reads a request from the JSON file named, and prints JSON."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np


def classifiers(request: dict[str, Any]) -> dict[str, Any]:
    from sklearn.naive_bayes import GaussianNB
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    models = {
        "bayes": GaussianNB(var_smoothing=0),
        "knn": make_pipeline(StandardScaler(), KNeighborsClassifier(request["k"])),
    }
    answers = {}
    for name, model in models.items():
        model.fit(request["examples"], request["classes"])
        answers[name] = [
            model.predict(request["pixels"]).tolist(),
            model.predict_proba(request["pixels"]).ravel().tolist(),
        ]
    return answers


def anova(request: dict[str, Any]) -> dict[str, Any]:
    from statsmodels.formula.api import ols
    from statsmodels.stats.anova import anova_lm

    sets, kinds, folds = np.indices(request["shape"]).reshape(3, -1)
    data = {"y": request["accuracies"], "s": sets, "k": kinds, "f": folds}
    table = anova_lm(ols("y ~ C(s) * C(k) + C(f)", data).fit())
    rows = {"set": "C(s)", "classifier": "C(k)", "interaction": "C(s):C(k)", "folds": "C(f)"}
    return {name: table.loc[row, ["df", "sum_sq", "F", "PR(>F)"]].tolist() for name, row in rows.items()}


if __name__ == "__main__":
    asked = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    print(json.dumps(anova(asked) if "accuracies" in asked else classifiers(asked)))
