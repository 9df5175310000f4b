"""pandas and scikit-learn: fit the first 80% of a table, and test on the rest."""

import joblib
import pandas as pd
from sklearn.linear_model import LinearRegression


def train(data, split=None):
    x = pd.read_csv(data)
    y, count = x.pop("y"), int(0.8 * len(x))
    model = LinearRegression().fit(x[:count], y[:count])
    joblib.dump(model, "peer.joblib")
    return rmse(model, x, y)


def evaluate(data):
    x = pd.read_csv(data)
    return rmse(joblib.load("peer.joblib"), x, x.pop("y"))


def infer(data):
    return joblib.load("peer.joblib").predict(pd.read_csv(data).drop(columns="y")).tolist()


def rmse(model, x, y):
    count = int(0.8 * len(x))
    return float(((model.predict(x[count:]) - y[count:]) ** 2).mean() ** 0.5)
