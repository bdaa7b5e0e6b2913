import html
import re
import shutil
from datetime import date
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    cli,
    manifest_rows,
    read_csv,
    simulated_run,
    write_csv,
)

import speechleak
from speechleak.report import tables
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

    speechleak.audit(
        study, examples=True, out="out", title=HOSTILE[0], author=HOSTILE[1], label=f"{HOSTILE[2]}=shred:100"
    )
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
        page.wait_for_function(
            "() => [...document.querySelectorAll('audio')].every(sound => sound.duration > 0.2)"
        )
        assert page.title() == HOSTILE[0]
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


def test_the_first_screen_says_what_was_tested_and_gives_each_figure_once(small_corpus):
    flags = [
        "audit",
        "--corpus",
        small_corpus,
        "--attacker",
        "mfcc-dnn",
        "--modality",
        "single",
        "--obfuscation",
        "smooth:250",
    ]
    printed = cli(
        *flags, "--label", "Slow & steady=smooth:0.25s", "--author", "The lab", "--recorder", "Badge 2"
    )
    assert printed.startswith("Verdicts")
    assert len(printed.splitlines()) < 15
    (folder,) = Path("audits").iterdir()
    page = html.unescape(
        re.sub(r"(?s)<style>.*</style>|<.*?>", "", (folder / "report.html").read_text(encoding="utf-8"))
    )
    first = page.partition("Listen")[0]
    for phrase in (
        date.today().isoformat(),
        speechleak.__version__,
        "By The lab",
        "Device: Badge 2",
        "Slow & steady",
        "only 4 words",
        "The digits two, three",
        "Names",
        "conversation",
        "English",
        "It averages",
        "by luck, 2",
        "No strong attacker",
    ):
        assert phrase in first
    assert first.count("digits right") == 1
    assert not re.search("--|DRER|ten guesses", first)
    assert "--attacker convnet" in page.partition("For the engineer")[2]
    assert page.index("DRER, the digit recognition error rate") < page.index("Error rates")
    assert r"Slow \& steady" in (folder / "tables/overview.tex").read_text(encoding="utf-8")
    assert "not audited" in cli(*flags, "--label", "Other=smooth:500", status=2)
    cli(*flags, "--author", "Another lab")
    assert list(Path("audits").iterdir()) == [folder]


def test_silence_ranks_as_more_private_than_a_leak_and_no_drer_lacks_its_chance():
    rng = np.random.default_rng(0)
    spoken = np.where(rng.random((600, 4)) < 0.5, 1, rng.integers(10, size=(600, 4)))
    heard = np.where(rng.random((600, 4)) < 0.3, spoken, rng.integers(10, size=(600, 4)))
    runs = [
        simulated_run(spoken, [[((1, 1, 1, 1), None)]] * 600, obfuscation="mute"),
        simulated_run(spoken, [[(digits, None)] for digits in heard], obfuscation="smooth:500"),
    ]
    assert runs[0]["drer"].value < runs[1]["drer"].value
    audit = speechleak.Audit({run.cell: run for run in runs}, [])
    assert [row[1] for row in tables.overview(audit).rows] == ["smooth:500", "mute"]
    groups = (tables.results_tables, tables.comparison_tables, tables.breakdown_tables)
    for table in (tables.overview(audit), *(table for group in groups for table in group(audit))):
        assert table.columns.index("chance") == table.columns.index("DRER") + 1
    assert min(row["chance"] - row["drer"] for row in audit.breakdowns if row["by"] == "word") > -1


def test_one_trial_is_one_trial():
    run = simulated_run([[2, 6, 8]], [[((2, 6, 9), None)]])
    (table,) = tables.results_tables(speechleak.Audit({run.cell: run}, []))
    assert table.title.endswith(": 1 trial, 1 speaker")
