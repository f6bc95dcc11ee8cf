import csv
import io
import json
import random

from tests.support import rule_texts


def customers(seed, rows=3000, trial_share=0.3, trial_churn=0.8):
    draw = random.Random(seed)
    plans = [
        draw.choices(["trial", "basic", "it's full"], [trial_share, 0.3, 0.7 - trial_share])[0]
        for _ in range(rows)
    ]
    rates = {"trial": trial_churn, "basic": 0.1, "it's full": 0.1}
    return {"plan": plans, "y": [draw.random() < rates[plan] for plan in plans]}


def test_each_row_gets_its_rule_in_words(site):
    with site.holding({"x": ["it's \\ ü", "b", "b"] * 9, "reason": [1] * 27, "y": ["p", "q", "q"] * 9}) as db:
        result = db.tree("t", target="y", include="x", folds=0)
        scored = result.predict("t", explain=True)
    assert set(zip(scored["sqlmine_reason"], scored["prediction"], strict=True)) == {
        rule[:2] for rule in rule_texts(result)
    }


def test_only_real_changes_are_marked(duck, cli):
    tables = {
        "t": customers(0),
        "same": customers(1),
        "calmer": customers(2, trial_churn=0.6),
        "fewer": customers(3, trial_share=0.2),
    }
    for name, table in tables.items():
        duck.load(name, table)
    cli("tree", duck.address, "t", "--target", "y", "--name", "m")

    def trial_rule(name):
        rule = json.loads(cli("evaluate", duck.address, "m", name, "--json").stdout)["rules"][0]
        labels = [label for plan, label in zip(*tables[name].values(), strict=True) if plan == "trial"]
        assert (rule["support_now"], rule["confidence_now"]) == (len(labels), sum(labels) / len(labels))
        return rule["support_changed"], rule["confidence_changed"]

    assert [trial_rule(name) for name in ("same", "calmer", "fewer")] == [
        (False, False),
        (False, True),
        (True, False),
    ]
    assert "1 changed significantly" in cli("evaluate", duck.address, "m", "calmer").stdout
    assert (
        len(list(csv.DictReader(io.StringIO(cli("evaluate", duck.address, "m", "same", "--csv").stdout))))
        == 2
    )


def test_models_of_one_question_stand_together_best_first(duck, cli):
    duck.load("t", customers(0, 300))
    cli("tree", duck.address, "--target", "y", "--name", "stump", "--max-leaves", 1)
    cli("profile", duck.address, "--name", "columns")
    cli("rules", duck.address, "--target", "y", "--name", "list")
    listed = [line.split()[0] for line in cli("models", duck.address).stdout.splitlines() if line.strip()]
    assert [name for name in listed if name not in ("Model", "tree", "rules", "profile")] in (
        ["y", "list", "stump", "t", "columns"],
        ["t", "columns", "y", "list", "stump"],
    )
