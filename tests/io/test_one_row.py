"""A checkpoint reads one row as it read the table that it was trained on."""

import numpy as np
import pandas as pd
import pytest

from nrgl_lightning import GraphDataModule, InputError
from tests.helpers import refused
from tests.runs import customers, draw, fit

# drift
pytestmark = [pytest.mark.filterwarnings("ignore:Warning.*training"), pytest.mark.usefixtures("own_folder")]
CHANNELS = ["till", "phone", "web"]


@pytest.fixture(scope="module")
def rows():
    """Each column tells a little, and some cells are unclear without the rest of their column."""
    rng = np.random.default_rng(0)
    rows = customers(700, 0.3)[["id", "label"]]
    fraud = rows.label.to_numpy()
    price = (rng.lognormal(7 + fraud, 0.6) + 1000).astype(int)
    rows["price"] = [f"{value:,} kr".replace(",", ".") for value in price]
    rows.loc[699, "price"] = "2.400,50 kr"
    rows["weight"] = [f"{value} kg" for value in rng.poisson(5 + 3 * fraud)]
    rows["rebate"] = [f"{value}%" for value in rng.poisson(6 + 4 * fraud)]
    joined = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(240, size=700) + 120 * fraud, "D")
    rows["joined"] = joined.strftime("%d/%m/%Y")
    rows["branch"] = np.where(fraud & draw(rows, 0.6), "0042", rng.choice(["0007", "0310", "5100"], 700))
    rows["channel"] = np.where(fraud & draw(rows, 0.6, 2), "web", rng.choice(CHANNELS, 700))
    return rows


@pytest.fixture(scope="module")
def run(rows, tmp_path_factory):
    return fit(rows, "--data.category_columns=[branch]", folder=tmp_path_factory.mktemp("shop"), epochs=2)


@pytest.fixture(scope="module")
def scores(run, rows):
    return pd.Series(run.ensemble.score(run.source), rows.id)


@pytest.fixture(scope="module")
def graph():
    rows = customers(400)
    rng = np.random.default_rng(0)
    edges = pd.DataFrame(rng.choice(rows.id, (1500, 2)), columns=["source", "target"])
    return rows, edges.assign(relation=rng.choice(["calls", "pays"], len(edges)))


@pytest.fixture(scope="module")
def graph_run(graph, tmp_path_factory):
    return fit(graph[0], edges=graph[1], folder=tmp_path_factory.mktemp("graph"))


def test_a_row_alone_scores_as_in_its_table(run, rows, scores):
    day_could_be_month = rows.joined.str[:2].astype(int) <= 12
    for index in rows.index[day_could_be_month][:6]:
        row = rows.loc[[index]]
        expected = scores[row.id].item()
        assert run.predict(row).score.item() == pytest.approx(expected, abs=1e-6)
        assert run.ensemble.score(row).item() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("column", "value"), [("weight", "7 lb"), ("price", "1.200 €"), ("rebate", "5 kg")])
def test_another_unit_is_refused_by_name(column, value, run, rows):
    rows[:1].assign(**{column: value}).to_csv("one.csv", index=False)
    message = refused("predict", "--ckpt_path", run.checkpoint, "--data.source=one.csv")
    assert repr(value.split()[1]) in message


@pytest.mark.parametrize(("column", "bare", "full"), [("rebate", 12, "12%"), ("weight", "9", "9 kg")])
def test_a_bare_number_has_the_unit_of_training(column, bare, full, run, rows):
    scored = [run.predict(rows[:1].assign(**{column: value})).score.item() for value in (bare, full)]
    assert scored[0] == scored[1]


@pytest.mark.parametrize("separator", [",", "\t"])
def test_an_unclear_point_is_asked_about_and_a_comma_marks_thousands(separator):
    rows = customers(300)
    rows.assign(price=np.where(rows.label, "12.480 kr", "480 kr")).to_csv("rows.txt", index=False, sep=separator)
    assert "--data.decimal" in refused("fit", "--data.source=rows.txt")
    rows.assign(price=np.where(rows.label, "$12,480", "$480")).to_csv("rows.txt", index=False, sep=separator)
    assert set(GraphDataModule("rows.txt").graph.x[:, -1]) == {480, 12480}


@pytest.mark.parametrize("kind", [int, float])
def test_codes_that_lost_their_zeros_score_the_same(kind, run, rows, scores):
    stripped = rows.astype({"branch": kind})
    assert np.allclose(run.ensemble.score(stripped), scores, atol=1e-6)
    assert np.allclose(run.predict(stripped).score, scores, atol=1e-6)


def test_a_few_unknown_categories_are_counted_and_named(run, rows):
    changed = rows.assign(channel=rows.channel.mask(rows.index < 30, "kiosk"))
    with pytest.warns(UserWarning, match=r"'channel': 30 of 700 .* 'kiosk' \(30\)"):
        run.ensemble.score(changed)


def test_renamed_categories_stop_the_run(run, rows):
    changed = rows.assign(channel=rows.channel + " sale")
    with pytest.raises(InputError, match="'web sale'"):
        run.ensemble.score(changed)
    changed.to_csv("new.csv", index=False)
    assert "'web sale'" in refused("predict", "--ckpt_path", run.checkpoint, "--data.source=new.csv")


def test_a_renamed_relation_stops_the_run(graph, graph_run):
    rows, edges = graph
    with pytest.raises(InputError, match="'sends'"):
        graph_run.ensemble.score(rows, edges.replace("pays", "sends"))


@pytest.mark.parametrize("kept", [["calls"], []], ids=["one relation", "no edges"])
def test_a_day_without_a_relation_is_scored(kept, graph, graph_run):
    rows, edges = graph
    edges[edges.relation.isin(kept)].to_csv("today.csv", index=False)
    assert graph_run.predict(rows, "--data.edges=today.csv").score.notna().sum() == len(rows)
