from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LinearRegression, Ridge, RidgeCV

from paddle_course import CourseError, F, housing, nn
from paddle_course.housing.data import COURSE_TABLE

BOSTON = pd.read_csv(COURSE_TABLE)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return housing.train(out=tmp_path_factory.mktemp("housing"))


def predictions(inputs, model):
    return np.array([answer.prediction for answer in housing.infer(inputs, model=model)])


def test_load_data_is_the_courses():
    training, test = housing.load_data()
    assert (training.shape, test.shape, training.dtype) == ((404, 14), (102, 14), np.float32)
    first = BOSTON[:404]
    expected = (BOSTON - first.mean()) / (first.max() - first.min())
    np.testing.assert_allclose(np.vstack([training, test]), expected, atol=1e-6)


def test_housing_data_in_its_own_layout_and_in_statlibs():
    rows = [[f"{value:9.5f}" for value in row] for row in BOSTON.to_numpy()]
    Path("housing.data").write_text("".join(" ".join(row) + "\n" for row in rows))
    preamble = (
        " The Boston data, 1978, pages 81-102.\n\n CRIM  crime\n ZN  lots over 25,000 sq.ft.\n\n"
    )
    wrapped = "".join(f"{' '.join(row[:11])}\n{' '.join(row[11:])}\n" for row in rows)
    Path("boston").write_text(preamble + wrapped)
    for file in ("housing.data", "boston"):
        np.testing.assert_array_equal(housing.load_data(file)[1], housing.load_data()[1])
        assert housing.train(data=file, split="ordered").metrics.target == "MEDV"


def test_the_known_values_and_scikit_learns(run):
    report = run.metrics
    assert report.rmse == pytest.approx(5.727, abs=5e-4)
    assert report.training["model"].rmse == pytest.approx(4.773, abs=5e-4)
    assert report.test["mean"].rmse == pytest.approx(9.66, abs=5e-3)
    x, y = BOSTON.drop(columns="MEDV"), BOSTON.MEDV
    exact = LinearRegression().fit(x[:404], y[:404])
    np.testing.assert_allclose([*report.weights.values()], exact.coef_, rtol=1e-6)
    assert "last fifth of this ordered file is unlike the rest" in str(report)
    assert report.bias == pytest.approx(exact.intercept_)
    for errors in (report.test["model"], report.test["least_squares"]):
        assert errors.r2 == pytest.approx(metrics.r2_score(y[404:], exact.predict(x[404:])))
        assert errors.mae == pytest.approx(
            metrics.mean_absolute_error(y[404:], exact.predict(x[404:]))
        )
    assert housing.evaluate(run.folder).to_json() == report.to_json()
    assert {"predicted.png", "residuals.png", "weights.png"} < {
        p.name for p in run.folder.iterdir()
    }


def test_the_course_recipe_takes_its_410_small_steps():
    run = housing.train(recipe="course")
    assert run.history.steps == 410
    training = run.metrics.training
    assert training["least_squares"].rmse < training["model"].rmse < training["mean"].rmse


@pytest.mark.parametrize("seed", range(6))
def test_any_table_converges_to_least_squares(seed):
    random = np.random.default_rng(seed)
    count = int(random.choice([30, 500, 60_000]))
    base = random.standard_t(3, (count, 5))
    base[:, 1] = base[:, 0] + 1e-6 * base[:, 1]  # nearly a copy
    y = base @ random.normal(size=5) + random.normal(size=count)
    x = np.column_stack([base, base[:, 2] + base[:, 3]])  # and exactly a sum
    x = (x + random.normal(size=6)) * 10.0 ** random.integers(-8, 9, 6)
    np.savetxt("table.txt", np.column_stack([x, 1e6 * y]))
    report = housing.train(data="table.txt", split="ordered", weight_decay=0).metrics
    n = int(0.8 * count)
    design = np.column_stack([base, np.ones(count)])[:n]
    best = np.sqrt(np.linalg.lstsq(design, y[:n], rcond=None)[1].item() / n)
    assert report.training["model"].rmse == pytest.approx(1e6 * best, rel=1e-6)


def test_a_users_table_is_shuffled_by_the_seed():
    BOSTON.sort_values("MEDV").to_csv("sorted.csv", index=False)
    first, again, other = (housing.train(data="sorted.csv", seed=s).metrics for s in (0, 0, 1))
    assert first.rmse == again.rmse != other.rmse
    assert first.r2 > 0.5 > housing.train(data="sorted.csv", split="ordered").metrics.r2


def test_infer_takes_raw_rows_in_every_form(run):
    rows = BOSTON[:3]
    bare = rows.drop(columns="MEDV")
    expected = bare.to_numpy() @ [*run.metrics.weights.values()] + run.metrics.bias
    rows[rows.columns[::-1]].rename(columns=str.lower).to_csv("reversed.csv", index=False)
    bare.to_csv("bare.txt", sep=" ", header=False, index=False)
    forms = [rows, bare, rows.to_numpy(), bare.to_numpy().tolist(), bare.to_dict("records")]
    for form in [*forms, bare.to_dict("list"), "reversed.csv", Path("bare.txt")]:
        np.testing.assert_allclose(predictions(form, run.folder), expected)
    one = bare.iloc[0]
    for form in (one, one.to_dict(), one.to_numpy(), ",".join(f"{k}={v}" for k, v in one.items())):
        assert housing.infer(form, model=run).prediction == pytest.approx(expected[0])
    with pytest.raises(CourseError, match="no column RM, AGE"):
        housing.infer(rows.drop(columns=["RM", "AGE"]), model=run)
    with pytest.warns(UserWarning, match="RM is far outside the training range"):
        housing.infer(one.to_dict() | {"RM": 60}, model=run)


def test_awkward_columns_are_handled_and_named(cli):
    random = np.random.default_rng(0)
    area, side = random.uniform(30, 120, 60), random.choice(["North", "south", "=东$"], 60)
    frame = pd.DataFrame({"flat_id": range(60), "price": 2 * area + 50 * (side == "North")})
    frame = frame.assign(area=area, side=side, country=1, owner=[f"n{k}" for k in range(60)])
    frame = frame.assign(floor=np.where(np.arange(60) % 7, random.integers(9, size=60), np.nan))
    frame.loc[5, "price"] = np.nan
    frame.to_csv("flats.csv", index=False)
    outcome = cli("housing", "train", "--data", "flats.csv", "--target", "Price")
    for note in ("flat_id is an id", "side holds words", "country is constant", "owner holds 60"):
        assert note in outcome.out
    assert "floor has 9 empty" in outcome.out
    assert "price has 1 empty cell: such rows are left out" in outcome.out
    answer = cli("housing", "infer", "side= NORTH", "area=100", "floor=2", "--json")
    assert answer.json == [{"prediction": pytest.approx(250)}]
    assert "warning:" in cli("housing", "infer", "side=west,area=100,floor=2").err
    assert "holds words" in cli("housing", "train", "--data", "flats.csv", "--target", "side").err
    assert (
        "no column cost" in cli("housing", "train", "--data", "flats.csv", "--target", "cost").err
    )


def test_another_table_is_tested_whole(run):
    BOSTON[404:].to_excel("later.xlsx", index=False)
    assert housing.evaluate(run, data="later.xlsx").rmse == pytest.approx(run.metrics.rmse)


def test_none_and_booleans_are_categories_and_typed_rows_are_read_whole(cli):
    frame = pd.DataFrame({"area": np.arange(1000, 1600, 10), "garage": ["None", "Built in"] * 30})
    frame["new"] = np.arange(60) % 3 == 0
    frame["price"] = frame.area + 500 * (frame.garage != "None") + 70 * frame.new
    frame.to_csv("flats.csv", index=False)
    assert cli("housing", "train", "--data", "flats.csv", "--json").json["r2"] == pytest.approx(1)
    for row in (["area=1,200,garage=built in,new=True"], ["1200", "Built in", "true"]):
        assert cli("housing", "infer", *row, "--json").json == [{"prediction": pytest.approx(1770)}]
    Path("flats.csv").rename("moved.csv")
    assert "12 test rows" in cli("housing", "eval", "--data", "moved.csv").out


@pytest.mark.parametrize("batch_size", [1, 10, 16, 100, 403, 404])
def test_any_batch_size_comes_near_the_best_fit(batch_size):
    assert housing.train(batch_size=batch_size).metrics.training["model"].rmse < 1.03 * 4.773


def flats(count=300, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"area": rng.uniform(30, 150, count), "rooms": rng.integers(1, 6, count)})
    frame["side"] = rng.choice(["north", "south"], count)
    return frame.assign(price=3 * frame.area + 9 * frame.rooms + rng.normal(0, 5, count))


def trained_on(frame, **options):
    frame.to_csv("table.csv", index=False)
    return housing.train(data="table.csv", **options)


def test_a_scraped_table_is_as_good_as_ridge_on_a_cleaned_one():
    rng, count = np.random.default_rng(0), 1500
    area, rooms = rng.uniform(30, 150, count).round(1), rng.integers(1, 6, count)
    district, day = rng.zipf(1.3, count) % 400, rng.integers(1500, size=count)
    level, postcode = rng.integers(3, size=count), rng.integers(98001, 98030, count)
    price = 3 * area + 15 * rooms + rng.normal(0, 60, 400)[district] + day / 10 + 30 * level
    price = (price + rng.normal(0, 40, 99000)[postcode] + rng.normal(300, 20, count)).round()
    levels = np.array(["低楼层", "中楼层", "高楼层"])[level]
    raw = {
        "链接": [f"https://example.com/{k}.html" for k in range(count)],
        "小区": [f"花园{chr(0x4E00 + k)}" for k in district],
        "信息": [f"{r}室1厅 | {a}平米 | {x}" for r, a, x in zip(rooms, area, levels, strict=True)],
        "日期": (pd.Timestamp("2020") + pd.to_timedelta(day, "D")).strftime("%Y/%m/%d"),
        "zip": postcode,
        "总价": [f"{x:,.0f}万" for x in price],
    }
    report = trained_on(pd.DataFrame(raw), split="ordered").metrics
    numbers = np.column_stack([area, rooms, day])
    words = pd.get_dummies(pd.DataFrame({"a": district, "b": level, "c": postcode}).astype(str))
    x = np.column_stack([(numbers - numbers.mean(axis=0)) / numbers.std(axis=0), words])
    ridge = RidgeCV(np.logspace(-2, 3, 11)).fit(x[:1200], price[:1200])
    assert report.r2 > ridge.score(x[1200:], price[1200:]) - 0.03 > 0.8


def test_weight_decay_is_ridge_and_is_chosen_when_inputs_are_many():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, 70)) * rng.uniform(1, 100, 70)
    y = (x / x.std(axis=0)) @ rng.normal(size=70) + rng.normal(0, 5, 100)
    run = trained_on(pd.DataFrame(x).add_prefix("x").assign(y=y), split="ordered")
    spread = x[:80].std(axis=0)
    ridge = Ridge(80 * run.config["weight_decay"] / 2).fit(x[:80] / spread, y[:80])
    np.testing.assert_allclose([*run.metrics.weights.values()], ridge.coef_ / spread, atol=1e-7)
    assert run.metrics.rmse < 0.8 * run.metrics.test["least_squares"].rmse


def test_units_and_odd_cells_give_what_the_clean_table_gives():
    clean = flats().round(1)
    clean.loc[::3, "area"], clean.loc[1:20:5, "price"] = np.nan, np.nan
    expected = trained_on(clean).metrics
    messy = clean.assign(area=[f"{x}平米" if x == x else "暂无数据" for x in clean.area])
    run = trained_on(messy.assign(price=[f"{x}万" if x == x else "Ask" for x in clean.price]))
    assert run.metrics.weights == pytest.approx(expected.weights)
    assert "area has 100 odd cells, such as '暂无数据'" in str(run.metrics)
    row = {"rooms": 2, "side": "north"}
    with_unit, bare = (housing.infer(row | {"area": x}, run).prediction for x in ("80平米", 80))
    assert with_unit == bare == pytest.approx(258, abs=10)
    with pytest.raises(CourseError, match="'860 sqft' is not a number in 平米"):
        housing.infer(row | {"area": "860 sqft"}, run)


def test_mixed_units_get_a_message():
    frame = flats()
    mixed = [f"{x:.0f} {'m2' if k % 3 else 'sqft'}" for k, x in enumerate(frame.area)]
    with pytest.warns(UserWarning, match="area mixes the units m2 and sqft"):
        trained_on(frame.assign(area=mixed))
    with pytest.raises(CourseError, match="price, mixes the units m2 and sqft"):
        trained_on(frame.assign(price=mixed))


@pytest.mark.parametrize("name", ["price", "SalePrice", "总价", "总价(万)"])
def test_a_price_that_is_not_last_must_be_named(name):
    frame = flats()[["price", "side", "area", "rooms"]].rename(columns={"price": name})
    with pytest.raises(CourseError, match=r"Give --target .*, or --target rooms"):
        trained_on(frame)
    assert trained_on(frame, target=name).metrics.r2 > 0.99


def test_inputs_that_add_up_to_the_target_are_named():
    frame = flats().assign(tax=lambda f: f.price.sample(frac=1, random_state=0).to_numpy() / 9)
    with pytest.warns(UserWarning, match=r"total = price \+ tax"):
        trained_on(frame.assign(total=frame.price + frame.tax), target="total")


def test_copies_stay_on_one_side():
    thrice = pd.concat([flats(40)] * 3).reset_index(drop=True).reset_index(names="id")
    thrice.to_csv("table.csv", index=False)
    with pytest.warns(UserWarning, match="80 repeated rows"):
        training, test = housing.load_data("table.csv")
    assert (len(training), len(test)) == (96, 24)
    assert not {*training[:, -1]} & {*test[:, -1]}


def test_eval_knows_the_training_rows_by_their_content():
    frame, later = flats(100), flats(30, seed=1)
    run = trained_on(frame, out="run")
    assert b"table" not in Path("run/model.safetensors").read_bytes()
    grown = pd.concat([frame, later]).sample(frac=1, random_state=0)
    grown.assign(note="new").iloc[:, ::-1].to_excel("again.xlsx", index=False)
    grown.to_csv("table.csv", index=False, sep=";", decimal=",", float_format="%.13g")
    for report in (housing.evaluate("run"), housing.evaluate("run", data="again.xlsx")):
        np.testing.assert_allclose(sorted(report.true), sorted([*run.metrics.true, *later.price]))

    more = housing.train(start_from="run", seed=5).metrics  # what was set aside stays aside
    assert {*more.true.round(6)} & {*frame.price.round(6)} == {*run.metrics.true.round(6)}
    frame[~frame.price.round(6).isin(run.metrics.true.round(6))].to_csv("seen.csv", index=False)
    with pytest.raises(CourseError, match="trained on every row"):
        housing.evaluate("run", data="seen.csv")
    pd.concat([frame, later]).round(1).to_csv("table.csv", index=False)
    expected = sorted([*run.metrics.true, *later.price])
    np.testing.assert_allclose(sorted(housing.evaluate("run").true), expected, atol=0.051)
    flats(100, seed=2).to_csv("table.csv", index=False)
    assert len(housing.evaluate("run").true) == 100
    pd.concat([frame[:50].round(), frame[50:]])[::-1].to_csv("table.csv", index=False)
    with pytest.warns(UserWarning, match="may be training rows"):
        assert {*housing.evaluate("run").true.round()} <= {*run.metrics.true.round()}
    pd.concat([frame[:50].assign(price=frame.price * 2), frame[50:]]).to_csv(
        "table.csv", index=False
    )
    with pytest.raises(CourseError, match="training rows were changed"):
        housing.evaluate("run")


@pytest.mark.parametrize("decimals", [1, 2, 6, {"price": 0}])
def test_rounded_training_rows_are_not_tested_in_any_order(decimals):
    frame, later = flats(), flats(100, seed=1)
    run = trained_on(frame, out="run")
    is_new = frame.price.round(6).isin(run.metrics.true.round(6))
    for rows in (frame[:90], pd.concat([later, frame])):
        rows.round(decimals).sort_values("area").to_csv("again.csv", index=False)
        new = pd.concat([later[: len(rows) - 90], frame[is_new].loc[: rows.index.max()]])
        with pytest.warns(UserWarning, match="may be training rows with fewer decimals"):
            true = housing.evaluate("run", data="again.csv").true
        assert {*true.round(6)} <= {*new.round(decimals).price.round(6)}
        assert len(true) >= 0.85 * is_new[:90].sum() + 0.85 * (len(rows) > 90) * 100


def test_rounded_rows_are_known_below_new_rows_that_are_not_rounded():
    frame, later = flats(), flats(100, seed=1)
    run = trained_on(frame, out="run")
    pd.concat([later, frame.round(2)]).to_csv("table.csv", index=False)
    with pytest.warns(UserWarning, match="240 rows may be training rows"):
        true = housing.evaluate("run").true
    np.testing.assert_allclose(sorted(true), sorted([*run.metrics.true, *later.price]), atol=0.006)


def test_a_price_that_is_area_times_unit_price_is_named():
    frame = flats().assign(unit=np.random.default_rng(1).integers(30_000, 60_000, 300))
    frame["price"] = (frame.area * frame.unit / 1e4).round()
    with pytest.warns(UserWarning, match="price is in proportion to area times unit"):
        trained_on(frame, target="price")
    with pytest.warns(UserWarning, match="unit is in proportion to price divided by area"):
        trained_on(frame, target="unit")
    assert "proportion" not in str(trained_on(frame.drop(columns="unit")).metrics)


def test_dates_that_became_serial_numbers_are_refused():
    days = pd.date_range("2020-01-01", periods=300).strftime("%d/%m/%Y")
    run = trained_on(flats().assign(day=days), target="price")
    row = {"area": 80, "rooms": 2, "side": "north"}
    same = [
        housing.infer(row | {"day": day}, run).prediction for day in ("03/08/2020", "2020-08-03")
    ]
    assert same[0] == same[1]
    with pytest.raises(CourseError, match="'44046' is not a date"):
        housing.infer(row | {"day": 44046}, run)


def test_a_model_without_hashes_still_knows_its_table():
    run = trained_on(flats())
    details = {k: v for k, v in run.details.items() if k not in ("trained_on", "set_aside")}
    assert housing.evaluate(replace(run, details=details)).rmse == run.metrics.rmse


def test_no_row_is_left_without_an_answer():
    run = trained_on(flats().drop(columns="side"))
    Path("new.csv").write_text("area,rooms\n暂无,\n50,2\n100,4\n150,6\n200,8\n500,20\n", "utf-8")
    with pytest.warns(UserWarning, match="line"):
        assert predictions("new.csv", run)[1:] == pytest.approx(
            [168, 336, 504, 672, 1680], rel=0.02
        )


def test_rows_of_words_alone():
    run = trained_on(
        pd.DataFrame(
            {"side": ["north", "south"] * 20, "y": np.arange(40) % 2 * 50 + np.arange(40) / 40}
        )
    )
    Path("new.csv").write_text("side\nsouth\nnorth\n")
    assert predictions("new.csv", run) == pytest.approx([50.5, 0.5], abs=0.3)


def test_each_row_gets_an_answer_with_its_id(cli):
    run = trained_on(flats(), out="run")
    rows = "007,,,\n12,50,2,north\n\n,,,\n12345678901234567890,90,3,south\n"
    Path("new.csv").write_text("Id,area,rooms,side\n" + rows)
    answers = cli("housing", "infer", "new.csv", "--model", "run", "--json").json
    assert [answer["Id"] for answer in answers] == ["007", 12, None, "12345678901234567890"]
    mean = run.details["scaler"]["mean"][-1]
    assert [a["prediction"] for a in answers] == pytest.approx([mean, 168, mean, 297], abs=3)
    cli("housing", "infer", "new.csv", "--model", "run", "--out", "answers.csv")
    assert list(pd.read_csv("answers.csv")) == ["Id", "prediction"]


@pytest.mark.parametrize("options", [{}, {"recipe": "course"}, {"net": "mlp", "epochs": 8}])
def test_validation_is_beside_training_and_never_the_test_rows(options):
    frame = flats()
    first = trained_on(frame, split="ordered", **options).history.epochs
    frame.loc[240:, "price"] *= -7
    with pytest.warns(UserWarning, match="no better than chance"):
        assert trained_on(frame, split="ordered", **options).history.epochs == first
    assert first[0]["valid_loss"] > first[-1]["valid_loss"] != first[-1]["loss"]


def test_the_mlp_learns_what_a_line_cannot():
    frame = flats().assign(price=lambda f: (f.area - 90).abs() * (f.side == "north"))
    run = trained_on(frame, net="mlp", epochs=40, out="run")
    assert run.metrics.r2 > 0.95 > 0.6 > run.metrics.test["least_squares"].r2
    assert housing.evaluate("run").to_json() == run.metrics.to_json()
    assert housing.load("run").history.epochs == run.history.epochs


class Mine(nn.Layer):
    def __init__(self, inputs=13, outputs=1):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(inputs, 8), nn.Tanh(), nn.Linear(8, outputs))

    def forward(self, x):
        return self.layers(x)


def test_a_learners_network_optimizer_and_loss():
    options = {"optimizer": "adam", "loss": F.l1_loss, "epochs": 30, "split": "shuffled"}
    run = housing.train(net=Mine, out="run", **options)
    assert run.metrics.r2 > 0.5
    assert housing.evaluate("run", net=Mine()).rmse == run.metrics.rmse
    for net, shapes in ((Mine(5), r"\[N,13\]"), (Mine(13, 2), r"\[N,1\].*\[2, 2\]")):
        with pytest.raises(CourseError, match=shapes):
            housing.train(net=net)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "target", "boosting"),
    [
        ("concrete.csv", "strength", 4.30),
        ("insurance.csv", "charges", 5339),
        ("california.csv.xz", "median_house_value", 47_527),
    ],
)
def test_the_mlp_is_near_boosting_on_real_tables(name, target, boosting, real_data):
    run = housing.train(data=real_data / "tables" / name, target=target, net="mlp")
    assert run.metrics.rmse < 1.15 * boosting
