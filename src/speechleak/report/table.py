"""A table of text, and its Markdown and LaTeX."""

import re
from dataclasses import dataclass

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "×": r"$\times$",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
}


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[str]]
    labels: int = 1
    """How many columns hold names, not figures."""
    note: str = ""

    def markdown(self) -> str:
        def escaped(text: str) -> str:
            return re.sub(r"([\\|*<>`]|\](?=\())", r"\\\1", " ".join(text.split()))

        rule = ["---"] * self.labels + ["---:"] * (len(self.columns) - self.labels)
        lines = (f"| {' | '.join(map(escaped, row))} |" for row in (self.columns, rule, *self.rows))
        return "\n".join([f"**{escaped(self.title)}**", "", *lines, "", escaped(self.note)]).rstrip() + "\n"

    def latex(self) -> str:
        def escaped(text: str) -> str:
            return "".join(
                _LATEX.get(sign, f"\\{sign}" if sign in "&%$#_{}" else sign)
                for sign in " ".join(text.split())
            )

        head, *body = (" & ".join(map(escaped, row)) + r" \\" for row in (self.columns, *self.rows))
        alignment = "l" * self.labels + "r" * (len(self.columns) - self.labels)
        return "\n".join(
            [
                r"% Needs \usepackage{booktabs}.",
                r"\begin{table}",
                r"\centering",
                rf"\caption{{{escaped(f'{self.title}. {self.note}')}}}",
                rf"\begin{{tabular}}{{{alignment}}}",
                r"\toprule",
                head,
                r"\midrule",
                *body,
                r"\bottomrule",
                r"\end{tabular}",
                r"\end{table}",
                "",
            ]
        )
