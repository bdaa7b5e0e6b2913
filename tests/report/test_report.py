import re
import shutil
from pathlib import Path

import pytest
from helpers import (
    cli,
    manifest_rows,
    read_csv,
    write_csv,
)

import speechleak
from speechleak.report.figures import charts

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


@pytest.mark.slow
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
    # The corpus's name says so too, but a reader who is shown one file must not need to notice that.
    for name in ("report.html", "results.csv", "verdicts.csv", "tables/*"):
        for path in Path("out").glob(name):
            text = re.sub("<.*?>", "", path.read_text(encoding="utf-8"))
            assert "The built-in voices are synthetic" in text, path
    titles = [chart.figure.axes[0].get_title("left") for chart in charts(speechleak.read_audit("out"))]
    assert titles
    assert all(title.endswith("(synthetic voices)") for title in titles)
