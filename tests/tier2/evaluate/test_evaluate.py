"""Works the report's figures out again, from the log and the predictions."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from urllib.parse import unquote, urlsplit

import numpy as np
import pandas as pd
from sklearn import metrics

DATA = Path(os.environ["SHARED"]) / "data"


def evaluate(log, *flags):
    with tempfile.TemporaryDirectory() as folder:
        figures, predictions = Path(folder, "figures.json"), Path(folder, "predictions.csv")
        outputs = ["--json", figures, "--predictions", predictions]
        subprocess.run([os.environ["KEHAI"], "evaluate", log, *flags, *outputs], check=True)
        site = json.loads(figures.read_text())["sites"][0]
        return site, pd.read_csv(predictions)


def examples_of(log, plan):
    """Each tested user at each cut, with their label and their page views of the last 7 days."""
    events = pd.read_csv(log, dtype=str, keep_default_na=False)
    events["time"] = pd.to_datetime(events.timestamp, format="ISO8601").dt.floor("ms")
    events["page"] = events.url.map({url: page_of(url) for url in events.url.unique()})
    events = events.drop_duplicates(["user_id", "time", "event", "page"])
    views, conversions = events[events.event == "pageview"], events[events.event == "conversion"]
    seen, horizon = (pd.Timedelta(plan[span].upper()) for span in ("seen_within", "horizon"))
    for cut in pd.to_datetime(plan["cuts"], utc=True):
        users = pd.Series(users_between(views, cut - seen, cut).unique())
        week = users_between(views, cut - pd.Timedelta(days=7), cut).value_counts()
        converts = users.isin(users_between(conversions, cut, cut + horizon))
        yield pd.DataFrame({"converts": converts, "views": users.map(week)})


def page_of(url):
    parts = urlsplit(url)
    return parts.netloc.lower() + unquote(parts.path or "/")


def users_between(events, start, end):
    return events.user_id[events.time.between(start, end, inclusive="right")]


class Agreement(unittest.TestCase):
    def test_store_by_day(self):
        self.check(DATA / "store.csv.gz")

    def test_mall_by_day(self):
        self.check(DATA / "mall.csv.gz", "--split", "2013-07-12")

    def test_mall_by_user_with_weights_and_ties(self):
        self.check(DATA / "mall.csv.gz", "--protocol", "users", "--model", "svm", "--sample", "200")

    def check(self, log, *flags):
        site, predictions = evaluate(log, *flags)
        (goal,) = site["goals"]
        self.assertEqual([result["model"] for result in goal["models"]], site["models"])
        for result in goal["models"]:
            self.check_model(result, predictions[predictions.model == result["model"]])
        headline = predictions[predictions.model == goal["model"]]
        self.check_equal_reach(goal, headline)
        self.check_examples(goal, pd.concat(examples_of(log, site["plan"])), "--sample" in flags)

    def check_model(self, result, rows):
        y, p, weights = rows.converts, rows.probability, rows.weight
        expected = {
            "auc": metrics.roc_auc_score(y, p, sample_weight=weights),
            "average_precision": metrics.average_precision_score(y, p, sample_weight=weights),
            "log_loss": metrics.log_loss(y, p, sample_weight=weights),
            "predicted_over_observed": (weights @ p) / (weights @ y),
        }
        for name, value in expected.items():
            self.assertAlmostEqual(result[name]["value"], value, places=9, msg=name)
            self.assertTrue(result[name]["low"] < value < result[name]["high"], name)

    def check_equal_reach(self, goal, rows):
        """The curve of reach against recall is straight across a tie."""
        y, weights = rows.converts, rows.weight
        others, recalls, _ = metrics.roc_curve(y, rows.probability, sample_weight=weights)
        reaches = others * (weights @ (1 - y)) + recalls * (weights @ y)
        points = [one["equal_reach"]["model"] for one in goal["segments"] if one["equal_reach"]]
        self.assertGreaterEqual(len(points), 3)
        points += [gain | {"reach": gain["reach"] * weights.sum()} for gain in goal["gains"]]
        for point in points:
            expected = np.interp(point["reach"], reaches, recalls)
            self.assertAlmostEqual(point["recall"], expected, places=9)

    def check_examples(self, goal, examples, is_sampled):
        self.assertAlmostEqual(goal["examples"], len(examples), places=6)
        self.assertEqual(goal["converting_examples"], examples.converts.sum())
        if not is_sampled:
            (rule,) = (one for one in goal["segments"] if one["name"] == "engaged")
            expected = metrics.precision_recall_fscore_support(
                examples.converts, examples.views >= 5, average="binary"
            )
            for name, value in zip(("precision", "recall", "f_measure"), expected[:3], strict=True):
                self.assertAlmostEqual(rule[name], value, places=9, msg=name)


if __name__ == "__main__":
    unittest.main()
