"""The sequence kinds rank about as well as a PyTorch version, under the second paper's protocol."""

import json
import os
import subprocess
import unittest
from pathlib import Path
from statistics import mean

TOLERANCE = 0.02
THIN_BELOW_CONVERTERS = 70


def evaluate(kinds, *logs):
    """Each tested goal's converters, and its AUC by kind."""
    files = [Path(os.environ["SHARED"], "data", f"{log}.csv.gz") for log in logs]
    config = Path(__file__).with_name("protocol.toml")
    command = [os.environ["KEHAI"], "evaluate", *files, "--config", config, "--protocol", "users"]
    done = subprocess.run([*command, "--model", kinds, "--json", "-"], stdout=subprocess.PIPE, check=True)
    goals = {}
    for goal in json.loads(done.stdout)["sites"][0]["goals"]:
        aucs = {model["kind"]: model["auc"]["value"] for model in goal["models"]}
        goals[goal["goal"]] = goal["converters"], aucs
        print(*logs, goal["goal"], goal["converters"], *(f"{kind} {auc:.3f}" for kind, auc in aucs.items()))
    return goals


class Accuracy(unittest.TestCase):
    def assert_near_pytorch(self, goal, **pytorch):
        for kind, auc in pytorch.items():
            self.assertGreaterEqual(goal[1][kind], auc - TOLERANCE, kind)

    def test_any_purchase_on_store(self):
        goals = evaluate("svm,lstm,attention", "store")
        self.assert_near_pytorch(goals["conversion"], svm=0.886, lstm=0.889, attention=0.906)

    def test_any_purchase_on_mall(self):
        goals = evaluate("svm,lstm,attention", "mall")
        self.assert_near_pytorch(goals["conversion"], svm=0.703, lstm=0.722, attention=0.727)

    def test_product_categories_on_store(self):
        goals = evaluate("lstm,attention", "store", "store-goals")
        self.assert_near_pytorch(goals["conversion"], lstm=0.889, attention=0.906)
        self.assert_near_pytorch(goals["apparel"], lstm=0.837, attention=0.903)
        self.assert_near_pytorch(goals["other"], lstm=0.803, attention=0.899)
        thin = [aucs for converters, aucs in goals.values() if converters < THIN_BELOW_CONVERTERS]
        attention, lstm = (mean(aucs[kind] for aucs in thin) for kind in ("attention", "lstm"))
        print(f"{len(thin)} thin goals: attention {attention:.3f}, lstm {lstm:.3f}")
        self.assertGreater(attention, lstm)


if __name__ == "__main__":
    unittest.main()
