"""An untuned recogniser's DRER on restored audio, beside that on Griffin-Lim or on the release itself.

python benchmarks/restoration.py CORPUS MODEL SPEC...
"""

import sys

import speechleak
from speechleak.attackers.registry import AsrKind
from speechleak.corpora.sources import open_corpus
from speechleak.corpora.trials import Recorded
from speechleak.learning.enhancement.restorer import Enhance
from speechleak.metrics.vocabulary import Vocabulary
from speechleak.obfuscations.channel import Channel
from speechleak.obfuscations.pipeline import Obfuscation
from speechleak.restorers.resynthesis import Resynthesis


def main(corpus: str, model: str, specs: list[str]) -> None:
    said = open_corpus(corpus).saying(Vocabulary()).utterances
    recogniser = AsrKind(model=model).build(
        speechleak.Briefing(Vocabulary(), Channel(), (), (), "standard", 0)
    )

    def scored(audio) -> str:
        intercepts = [
            speechleak.Intercept(each, len(u.words), Recorded()) for each, u in zip(audio, said, strict=True)
        ]
        guesses = [ranked[0].text for ranked in recogniser.guess(intercepts)]
        scores = speechleak.score([u.text for u in said], guesses, speakers=[u.speaker for u in said])
        return f"{scores.drer} | {scores.chance:.0f}"

    print("| obfuscation | plain | chance | restored | chance |\n| --- | ---: | ---: | ---: | ---: |")
    for method in map(Obfuscation.parse, specs):
        releases = [speechleak.obfuscate(str(method), u.samples(), 16000, seed=0) for u in said]
        plain = releases if method.methods[-1].gives_audio else map(Resynthesis.against(method), releases)
        print(
            f"| {method} | {scored(plain)} | {scored(map(Enhance.against(method), releases))} |", flush=True
        )


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], sys.argv[3:])
