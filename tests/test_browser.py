"""The page in Chromium: on a phone, a tablet and a desktop, in the dark, by keyboard and in print."""

import io
import random
import re
import shutil
from dataclasses import replace
from itertools import count

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright
from pypdf import PdfReader

import sqlmine
from benchmarks.events import CHURN, stored
from benchmarks.known.events import HORIZON, shop
from sqlmine.base.text import printable
from sqlmine.base.values import ValueType
from sqlmine.display import show
from sqlmine.model.conditions import Condition
from sqlmine.model.rules import TreeNode
from sqlmine.model.structure import Tree
from sqlmine.objectives.classes.outcomes import ClassOutcome
from sqlmine.wording.models import ModelWording
from tests.sites import DuckDBSite
from tests.support import heard, missing
from tests.test_cleaning import products
from tests.test_first_screen import churn, customers
from tests.test_scorecard_blocks import houses

pytestmark = pytest.mark.slow
AWKWARD = ["</script><script>alert(1)</script>", 'a"b\\', "O'Brien &amp;", "\x1b[1m\r\n", "tuổi", "x" * 900]

PHONE, DESKTOP = {"width": 390, "height": 800}, {"width": 1280, "height": 900}
TABLET = {"width": 768, "height": 1024}
PAPER = {"width": 703, "height": 1000}
"""An A4 sheet within the page's margins."""
TOWNS = [f"town {letter}" for letter in "abcdefghijklmnopqrst"]
OFF_SCREEN = """[...document.querySelectorAll("body *")]
  .filter((one) => one.checkVisibility() && one.getBoundingClientRect().right > innerWidth + 1).length"""
BROKEN_WORDS = """(root) => {
  const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT), range = new Range(), broken = [];
  while (texts.nextNode()) {
    if (!texts.currentNode.parentElement.checkVisibility()) continue;
    for (const word of texts.currentNode.data.matchAll(/\\w+/g)) {
      range.setStart(texts.currentNode, word.index);
      range.setEnd(texts.currentNode, word.index + word[0].length);
      if (range.getClientRects().length > 1) broken.push(word[0]);
    }
  }
  return broken;
}"""
CONTRAST = """(one) => {
  const light = (colour) => {
    const context = new OffscreenCanvas(1, 1).getContext("2d");
    context.fillStyle = colour;
    context.fillRect(0, 0, 1, 1);
    const [red, green, blue] = [...context.getImageData(0, 0, 1, 1).data].map((part) => (part / 255) ** 2.2);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  return light(getComputedStyle(one).color) / light(getComputedStyle(document.body).backgroundColor);
}"""


def sales():
    """Orders that lose money at a high discount, and are late in 8 of the 20 towns."""
    draw = random.Random(0)
    towns = draw.choices(TOWNS, k=1200)
    discounts = draw.choices([0, 10, 20, 30, 40], k=len(towns))
    revenues = [draw.randrange(500, 5000) for _ in towns]
    return {
        "town": towns,
        "discount": discounts,
        "revenue": revenues,
        "profit": [
            revenue * (draw.gauss(-0.4 if discount > 20 else 0.3, 0.1))
            for revenue, discount in zip(revenues, discounts, strict=True)
        ],
        "late": [town in TOWNS[:8] and discount > 0 for town, discount in zip(towns, discounts, strict=True)],
    }


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    site = DuckDBSite(tmp_path_factory.mktemp("browser"))
    table = customers(churn).rename(columns={"y": "churned"}).to_dict("list")
    table["contract"][::50] = [None] * 40
    site.load("t", table | {"income": ["low", "high", "1250000", "400000", "75000"] * 400})
    site.load("sales", sales())
    site.load("products", products(0, 1500))
    site.load("awkward", {"<b>": AWKWARD * 20, "<i>": [f"<u>{value}" for value in AWKWARD] * 20})
    with site.connect() as database:
        yield database


@pytest.fixture(scope="module")
def tree(db):
    return db.tree("t", target="churned", folds=3).model


@pytest.fixture(scope="module")
def grouped(db):
    """A tree that tests long lists of towns."""
    return db.tree("sales", target="late", include=["town", "discount"], folds=0).model


@pytest.fixture(scope="module")
def others(db):
    results = [
        db.rules("t", target="churned", folds=2),
        db.select("t", target="churned", method="g3", wrapper="bayes", folds=2),
        db.profile("t", "churned"),
        db.terms("t", "income"),
        db.fds("products"),
        db.tree("awkward", target="<i>", folds=2, selection="none", nominal=["<b>"]),
    ]
    return [result.model for result in results]


@pytest.fixture(scope="module")
def openings(db, tree):
    """A model for each shape of the opening."""
    options = {"include": ["town", "discount"], "folds": 2}
    results = {
        "classes": db.tree("sales", target="discount", nominal=["discount"], include=["profit"], folds=2),
        "amount": db.tree("sales", target="profit", **options),
        "scorecard": db.scorecard("sales", target="late", **options),
        "rate": db.segments("sales", target="late", **options),
        "total": db.segments("sales", metric="sum(profit)", lowest=True, **options),
        "ratio": db.segments("sales", metric="sum(profit)/sum(revenue)", lowest=True, **options),
    }
    return {"tree": tree} | {name: result.model for name, result in results.items()}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        missing("Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a model's page. A script's error, or anything that the page's policy blocks, fails the test."""
    errors, names = [], count()

    def open_page(model, viewport=DESKTOP, **options):
        (path := tmp_path / f"{next(names)}.html").write_text(show(model, "html"), encoding="ascii")
        page = browser.new_page(
            viewport=viewport, permissions=["clipboard-read", "clipboard-write"], **options
        )
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(path.as_uri())
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert errors == []


def comb(model, levels):
    """The model with a tree that has one leaf on each of its levels."""

    def test(level, **bound):
        return Condition(("age", "tickets")[level % 2], ValueType.INTEGER, False, **bound)

    outcome = ClassOutcome((3, 2), (3, 2), 0, (0.6, 0.4))
    below = TreeNode(test(levels - 1, above=str(levels - 1)), outcome)
    for level in reversed(range(levels)):
        children = (TreeNode(test(level, at_most=str(level)), outcome), below)
        condition = test(level - 1, above=str(level - 1)) if level else None
        below = TreeNode(condition, outcome.above([child.outcome for child in children]), children)
    return replace(model, structure=Tree.of(below))


def rules(page):
    return list(map(int, page.locator("#rules tbody tr:visible td:last-child").all_text_contents()))


def every_width(page):
    """Resize the page to each screen in turn, which is quicker than opening it again."""
    for viewport in (PHONE, TABLET, DESKTOP):
        page.set_viewport_size(viewport)
        yield viewport


def narrowest(page, selector):
    return min(page.eval_on_selector_all(selector, "all => all.map((one) => one.offsetWidth)"))


def copied(page):
    found = []
    for button in page.locator("#rules [data-copy]").all():
        button.click()
        expect(button).to_have_text("Copied")
        found.append(page.evaluate("navigator.clipboard.readText()"))
    return found


def test_it_opens_with_the_answer_and_a_chart(opened, tree):
    page, cases = opened(tree), tree.whole.rows[tree.positive]
    expect(page.locator("header")).to_contain_text(f"churned: {cases} of 2,000")
    expect(page.locator("header svg").last).to_be_in_viewport()
    expect(page.locator("#gains svg")).to_be_visible()
    assert not re.search(r"\b(true|false)\b", page.locator("body").inner_text())


def test_nothing_is_off_screen(opened, tree, grouped, others):
    for model in (tree, comb(tree, 60), grouped, *others):
        page = opened(model)
        page.evaluate("document.querySelectorAll('details').forEach((one) => (one.open = true))")
        for viewport in every_width(page):
            width = page.evaluate("document.documentElement.scrollWidth")
            assert (page.evaluate(OFF_SCREEN), width) == (0, viewport["width"])
            words = page.eval_on_selector_all(".words", "all => all.map((one) => one.offsetWidth || 999)")
            assert min(words, default=999) > 150, viewport


@pytest.mark.parametrize("name", ["tree", "classes", "amount", "scorecard", "rate", "total", "ratio"])
def test_the_opening_is_not_squeezed_on_any_screen_or_on_paper(opened, openings, name):
    page = opened(openings[name])
    expect(page.locator("header")).to_contain_text("What matters most")
    expect(page.locator("#source")).to_contain_text(re.compile("SQL of a segment.* that query's columns"))
    for media, viewport in (("screen", PHONE), ("screen", TABLET), ("screen", DESKTOP), ("print", PAPER)):
        page.set_viewport_size(viewport)
        page.emulate_media(media=media)
        assert page.evaluate(OFF_SCREEN) == 0, viewport
        assert page.locator("header").evaluate(BROKEN_WORDS) == [], viewport
        assert narrowest(page, "header th:has(.sql)") > 240, viewport
        assert narrowest(page, "header td.bar") > 70, viewport


def test_a_loss_and_a_gain_lie_on_either_side_of_zero(opened, openings):
    page = opened(openings["total"])
    bars = page.locator("header td.bar")
    for viewport in every_width(page):
        loss, gain = (bar.locator("path").first.bounding_box() for bar in (bars.first, bars.last))
        line = bars.first.locator(".zero").bounding_box()
        zero = line["x"] + line["width"] / 2
        assert min(loss["width"], gain["width"]) > 10, viewport
        assert [loss["x"] + loss["width"], gain["x"]] == pytest.approx([zero, zero], abs=1), viewport


def test_a_large_tree_is_readable_under_headings_that_stay(opened, tree):
    page = opened(comb(tree, 60))
    page.click("#expand")
    for viewport in every_width(page):
        assert narrowest(page, "#tree .node .words") > 240, viewport
        # On a phone, each figure has its own label instead of the tree's headings.
        for section, row in [("rules", "tbody tr"), *([] if viewport is PHONE else [("tree", ".leaf")])]:
            page.locator(f"#{section} {row}").nth(50).evaluate("(row) => row.scrollIntoView()")
            assert page.locator(f"#{section} thead").bounding_box()["y"] == pytest.approx(0, abs=1), viewport


def test_links_at_the_top_lead_past_a_large_tree(opened, tree):
    page = opened(comb(tree, 60))
    linked = page.eval_on_selector_all("nav a", "all => all.map((link) => link.hash.slice(1))")
    assert linked == page.eval_on_selector_all("section", "all => all.map((section) => section.id)")
    for _ in every_width(page):
        expect(page.locator("nav")).to_be_in_viewport(ratio=1)
    for key in ["Tab"] * (linked.index("importance") + 1) + ["Enter"]:
        page.keyboard.press(key)
    expect(page.locator("#importance h2")).to_be_in_viewport()


def test_the_filter_finds_a_hidden_value_and_shows_it(opened, grouped):
    page = opened(grouped)
    town = next(town for town in TOWNS if town not in page.locator("#rules").inner_text())
    page.fill("#filter", town)
    naming = [
        rule.number
        for rule in grouped.rules
        if any(town in (test.among or test.excluded) for test in rule.conditions)
    ]
    assert rules(page) == naming != []
    assert all(town in row.inner_text() for row in page.locator("#rules tbody tr:visible").all())


@pytest.mark.parametrize("has_script", [True, False])
def test_a_long_list_opens_in_place(opened, grouped, has_script):
    page = opened(grouped, TABLET, java_script_enabled=has_script)
    leaves = page.locator("#tree .leaf:visible").count()
    for place in ("#tree summary.line", "#tree .leaf", "#rules"):
        group = page.locator(f"{place} .group").first
        expect(group.locator(".values").first).to_be_hidden()
        group.locator("summary").click()
        expect(group.locator(".values").first).to_be_visible()
        size = int(re.search(r"group of (\d+)", group.inner_text())[1])
        assert group.locator(".values").first.inner_text().count("town ") == size + 1
    if has_script:
        page.locator("#tree summary.line .values").first.click()
        page.fill("#filter", "town")  # draws the tree again, as it is remembered
    expect(page.locator("#tree .leaf:visible")).to_have_count(leaves)


def test_a_long_list_is_printed_in_full(opened, grouped):
    text = " ".join(sheet.extract_text() for sheet in PdfReader(io.BytesIO(opened(grouped).pdf())).pages)
    assert ", ".join(f"'{town}'" for town in TOWNS[:8]) in " ".join(text.split())


@pytest.mark.parametrize("size", [2, 8, 18])
def test_a_rule_names_the_values_of_its_sql(opened, grouped, size):
    listed = tuple(TOWNS[:size])
    tests = [Condition("town", ValueType.TEXT, False, **{side: listed}) for side in ("among", "excluded")]
    outcome = grouped.rules[0].outcome
    root = TreeNode(None, outcome.above([outcome] * 2), tuple(TreeNode(test, outcome) for test in tests))
    page = opened(replace(grouped, structure=Tree.of(root)))
    for row in page.locator("#rules tbody tr").all():
        words = row.locator(".words, .values").last.text_content()
        assert tuple(re.findall("'(.+?)'", words)) == listed
        assert tuple(re.findall("'(.+?)'", row.locator("code").text_content())) == listed


def test_an_untested_selection_says_so_in_plain_words(opened, db):
    page = opened(db.select("t", target="churned", method="rough", exclude=["income"]).model, PHONE)
    expect(page.locator("header .caution").first).to_contain_text("not tested on unseen rows")
    expect(page.locator("header .caution").first).to_be_in_viewport()
    assert not re.search(r"matter|[ξγμ]|--\w|reduct", page.locator("body").inner_text())


def test_an_events_model_speaks_of_customers_and_days_and_leads_to_todays_list(opened):
    with sqlmine.connect(stored(shop("recency", 600, seed=0))) as db:
        model = db.tree("customers", target=CHURN, horizon=HORIZON, name="m").model
        page = opened(model, PHONE)
        conditions = page.locator("#answer code").all_text_contents()
        counts = [db.engine.row(f"SELECT COUNT(*) FROM customers WHERE {sql}")[0] for sql in conditions]
        listed = db.engine.rows(page.locator("#today code").text_content())
    expect(page.locator("h1")).to_have_text("Which customers will have no order in the next 90 days?")
    expect(page.locator("header")).to_contain_text("A row is one customer as of one of")
    assert len(listed) == 600
    assert 0 < max(counts) <= 600
    assert page.evaluate(OFF_SCREEN) == 0


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_text_stands_out_in_either_theme(opened, tree, scheme):
    page = opened(tree, color_scheme=scheme)
    ratios = [
        page.locator(one).first.evaluate(CONTRAST)
        for one in ("h1", ".muted", ".good", "a", "input", "thead th")
    ]
    assert min(ratios) > 4.5 if scheme == "dark" else max(ratios) < 1 / 4.5


def test_a_large_tree_folds_by_mouse_and_keyboard(opened, tree):
    page = opened(comb(tree, 60))
    leaves = page.locator("#tree .leaf:visible")
    expect(leaves).to_have_count(14)
    page.get_by_role("link", name="Tree", exact=True).press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(leaves).to_have_count(61)
    for key in ("Tab", "Space"):
        page.keyboard.press(key)
    expect(leaves).to_have_count(1)
    page.locator("#tree summary").nth(1).press("Enter")
    expect(leaves).to_have_count(2)
    page.reload()
    expect(leaves).to_have_count(2)


def test_rules_sort_and_filter_by_phrase(opened, tree):
    page, supports = opened(tree), {rule.number: rule.outcome.support for rule in tree.rules}
    page.get_by_role("button", name="Rows").press("Enter")
    assert rules(page) == sorted(supports, key=lambda number: -supports[number])
    page.get_by_role("button", name="Rule").click()
    for phrase in ("tickets > 6", "tickets <= 6", "senior = 1"):
        page.fill("#filter", phrase.upper().replace(" ", "  "))
        assert (
            rules(page)
            == [one.number for one in tree.rules if phrase in ModelWording(tree).conditions(one.conditions)]
            != []
        )
    page.fill("#filter", "age <= 3")
    assert rules(page) == []
    page.fill("#filter", "")
    page.select_option("#class", "1")
    assert rules(page) == [rule.number for rule in tree.rules if rule.outcome.prediction == 1]


def test_the_filter_and_the_focus_survive_following_a_leaf_and_leaving(opened, tree):
    page = opened(tree)
    page.fill("#filter", "tickets > 6")
    kept = rules(page)
    other = next(rule.number for rule in tree.rules if rule.number not in kept)
    link = page.get_by_role("link", name=f"rule {other}", exact=True)
    link.press("Enter")
    expect(page.locator(f"#rule-{other}")).to_be_focused()
    expect(page.locator(f"#rule-{other}")).to_be_in_viewport()
    page.go_back()
    expect(link).to_be_focused()
    page.goto("about:blank")
    page.go_back()
    expect(page.locator("#filter")).to_have_value("tickets > 6")
    assert rules(page) == kept


def test_printed_sheets_stand_alone(opened, tree):
    page = opened(comb(tree, 60), color_scheme="dark")
    page.fill("#filter", "age")
    sheets = [" ".join(one.extract_text().split()) for one in PdfReader(io.BytesIO(page.pdf())).pages]
    assert all("What predicts churned in t?" in sheet for sheet in sheets)
    assert (
        sum("When Rows Rate Predicts" in sheet for sheet in sheets)
        > 1
        < sum("When Rows Rate Lift" in sheet for sheet in sheets)
    )
    assert all(said in " ".join(sheets) for said in ("rule 61", 'rules with "age"'))
    expect(page.locator("#tree .leaf:visible")).to_have_count(14)
    page.emulate_media(media="print")
    assert page.locator("h1").evaluate(CONTRAST) < 1 / 4.5


def test_an_ordered_rules_sql_gives_the_rows_that_it_counts(opened, db):
    model = db.rules("t", target="churned", folds=0).model
    counts = [db.engine.row(f"SELECT COUNT(*) FROM t WHERE {sql}")[0] for sql in copied(opened(model))]
    assert counts == [rule.outcome.support for rule in model.rules]


def test_text_stays_text_and_sql_is_copied_exactly(opened, db):
    result = db.tree("awkward", target="<i>", folds=2, selection="none", nominal=["<b>"])
    page = opened(result.model)
    assert copied(page) == list(result.rules["condition_sql"])
    assert (page.locator("script").count(), page.locator("b, u").count()) == (1, 0)
    assert sorted(page.locator(".legend .class").all_text_contents()) == sorted(
        printable(f"<u>{value}") for value in AWKWARD
    )


@pytest.fixture(scope="module", params=["adds", "multiplies", "classes"])
def card(request):
    """A scorecard with every kind of line, and its table."""
    table = houses(1500, multiplies=request.param == "multiplies")
    table["price"] *= 1 + 0.6 * (table["town"] == "mill") * (table["floor"] > 5)
    table["town"] = table["town"].replace("bay", AWKWARD[0])
    table["area"] += 1800
    options = {"effects": "add"} if request.param == "adds" else {}
    if request.param == "classes":
        table["price"] = table["price"] > table["price"].median()
    return sqlmine.connect(table).scorecard(
        target="price", numeric="built", exclude=["built.month", "built.weekday"], folds=2, **options
    ), table


def test_the_form_scores_a_case_as_predict_does(opened, card):
    result, table = card
    page = opened(result.model)
    assert any(len(line.columns) == 2 for line in result.model.structure.lines)
    cases = table.head(12).astype(object)
    cases.loc[0, "town"], cases.loc[1, "state"], cases.loc[2, "floor"], cases.loc[3, "age"] = (
        "new",
        None,
        None,
        -999,
    )
    cases.loc[4, "area"], cases.loc[5, "area"] = None, 9000
    scored, _ = heard(result.predict, cases, allow_drift=True)
    for case, answer in zip(
        cases.to_dict("records"), scored.get("points", scored["prediction"]), strict=True
    ):
        for name in result.model.tested_columns:
            field, value = page.locator("#case label", has_text=re.compile(f"^{name}")), case[name]
            if name in ("town", "state"):
                option = "(missing)" if pd.isna(value) else "(another value)" if value == "new" else value
                field.locator("select").select_option(label=option)
            else:
                field.locator("input").fill("" if pd.isna(value) else str(value))
        said = re.search(r"-?\d[\d,]*(\.\d+)?", page.locator("#case output").inner_text())[0]
        assert float(said.replace(",", "")) == pytest.approx(answer, abs=0.51)


def test_each_column_has_a_chart_of_its_effect_and_several_share_a_row(opened, card):
    result, _ = card
    page = opened(result.model)
    charts = page.locator("#effects svg")
    own = [line.columns[0] for line in result.model.structure.lines if len(line.columns) == 1]
    assert charts.locator(".name").all_text_contents() == list(dict.fromkeys(own))
    assert "1900" in charts.filter(has_text="area").locator("text").all_text_contents()
    for curve in charts.locator(".curve").all():
        assert curve.bounding_box()["height"] > 10
    for viewport in every_width(page):
        assert page.evaluate(OFF_SCREEN) == 0, viewport
        assert charts.nth(0).bounding_box()["y"] == charts.nth(1).bounding_box()["y"], viewport
