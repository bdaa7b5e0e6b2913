import shutil
from pathlib import Path

import pytest
from conftest import cli, manifest_rows, read_csv, write_csv
from hypothesis import given
from hypothesis import strategies as st

import speechleak
from speechleak.base.tables import read_table, write_table
from speechleak.report.tables import Table

HOSTILE = ("<script>document.title='run'</script>", "=HYPERLINK(1)", "$\\frac$ [/bold]")


@pytest.fixture
def study(own_corpus):
    rows = manifest_rows(own_corpus)
    speakers = sorted({row["speaker"] for row in rows})
    names = dict(zip(speakers, HOSTILE, strict=False))
    for row in rows:
        row |= {
            "split": "test" if row["speaker"] in speakers[:4] else "train",
            "group": names.get(row["speaker"], "rest"),
        }
        row["speaker"] = names.get(row["speaker"], row["speaker"])
    manifest = write_csv(own_corpus / "$_[b]<i>.csv", rows)
    return speechleak.Study(
        corpus=manifest, attacker="mfcc-dnn", modality="recorded", obfuscation=["smooth:250", "shred:100"]
    )


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_page_works_offline_and_users_text_stays_text(study):
    from playwright.sync_api import sync_playwright

    speechleak.audit(study, examples=True, out="out")
    problems, requests = [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            viewport={"width": 375, "height": 700}
        )
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(Path("out/report.html").resolve().as_uri())
        assert HOSTILE[0] in page.text_content("body")
        assert page.locator("script").count() == 0
        assert page.locator("h2").first.text_content() == "Verdicts"
        assert page.locator("audio").count() == 5
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert not problems
    assert [url for url in requests if not url.startswith("data:")] == [
        Path("out/report.html").resolve().as_uri()
    ]


def test_by_default_a_report_holds_nothing_of_the_users_speech_and_no_formula(study):
    audit = speechleak.audit(study, out="out")
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "<audio" not in page
    assert 'alt="Spectrogram' not in page
    assert not Path("out/examples").exists()
    assert "'=HYPERLINK(1)" in {row["speaker"] for row in read_csv("out/guesses.csv")}
    assert speechleak.read_audit("out").runs == audit.runs
    assert {path.suffix for folder in ("figures", "tables") for path in Path("out", folder).iterdir()} == {
        ".pdf",
        ".png",
        ".md",
        ".tex",
    }
    assert "<table" in audit._repr_html_()
    assert "<i>" not in audit._repr_html_()
    assert len(audit.to_dataframe()) == len(read_csv("out/results.csv"))


def test_reports_rebuild_and_merge_without_corpus_cache_or_code(study, own_corpus, empty_cache):
    Path("trap.py").write_text("def f(x, *_): return x / 2")
    cli(
        "audit",
        "--corpus",
        study.corpus[0],
        "--attacker",
        "mfcc-dnn",
        "--modality",
        "recorded",
        "--obfuscation",
        "trap:f",
        "--out",
        "a",
    )
    speechleak.audit(study, out="b")
    speechleak.audit(study, out="other seed", seed=1)
    Path("trap.py").write_text("open('ran', 'w')")
    shutil.rmtree(own_corpus)
    shutil.rmtree(empty_cache)
    before = {path: path.read_bytes() for path in map(Path, ("a/results.csv", "a/report.html"))}
    for path in before:
        path.unlink()
    cli("report", "a")
    assert {path: path.read_bytes() for path in before} == before
    cli("report", "a", "b", "--out", "both")
    assert {row["obfuscation"] for row in read_csv("both/verdicts.csv")} == {
        "none",
        "trap:f",
        "smooth:250",
        "shred:100",
    }
    assert "already holds" in cli("report", "a", "b", "--out", "b", status=2)
    assert "different results" in cli("report", "b", "other seed", status=2)
    assert not Path("ran").exists()


def test_every_output_of_the_built_in_voices_says_that_they_are_synthetic():
    printed = cli(
        "audit",
        "--attacker",
        "mfcc-dnn",
        "--obfuscation",
        "shred:200",
        "--modality",
        "recorded",
        "--out",
        "out",
    )
    assert "--corpus fsdd" in printed
    for path in Path("out").rglob("[!.]*.*"):
        if path.parent.name != "examples":
            assert "synthetic" in (
                path.name if path.parent.name == "figures" else path.read_text(encoding="utf-8")
            ), path


@given(st.text(st.sampled_from("'=+-@\",;a1 é"), min_size=1).map(str.strip).filter(bool))
def test_any_cell_survives_a_table_and_none_starts_a_formula(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    write_table(path, ["id", "text"], [{"id": -1.5, "text": text}])
    assert read_csv(path)[0]["text"][0] not in "=+-@"
    assert read_table(path, ["text"]) == {2: {"id": "-1.5", "text": text}}


def test_markdown_and_latex_escape_their_own_signs():
    table = Table("t", ["a"], [["x|y_z 5% <b>\\input{f}"]])
    assert r"x\|y_z 5% \<b\>\\input{f}" in table.markdown()
    assert r"x\textbar{}y\_z 5\% \textless{}b\textgreater{}\textbackslash{}input\{f\}" in table.latex()
