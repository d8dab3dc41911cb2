"""What a scikit-learn user would write to fit a random forest to a table, classes last."""

import sys

import joblib
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

source, model_file, header = sys.argv[1:]
rows = pd.read_csv(source, header=0 if header == "header" else None)
answers = rows.pop(rows.columns[-1])
train, test, train_answers, test_answers = train_test_split(
    rows, answers, test_size=0.2, stratify=answers, random_state=0
)
forest = RandomForestClassifier().fit(train, train_answers)
print(forest.score(test, test_answers))
joblib.dump(forest, model_file)
