"""Make the synthetic speech that ships: the built-in corpus, and the digit strings that attackers bring.

Needs the extra [synthesis], and takes a quarter of an hour on two cores.
"""

import os
import shutil

from speechleak.corpora.synthetic.catalogue import SHIPPED
from speechleak.corpora.synthetic.recording import attackers_parts, built_in_parts, record
from speechleak.metrics.languages import ENGLISH
from speechleak.metrics.numbers import DIGITS

PARTS = {
    "attackers": attackers_parts(DIGITS, voices=320, lengths=(1, 3, 5, 8)),
    "built_in": built_in_parts(DIGITS, {"train": 36, "validation": 6, "test": 13}, takes=2),
}

if __name__ == "__main__":
    for role, parts in PARTS.items():
        shutil.rmtree(SHIPPED / role, ignore_errors=True)
        record(list(parts), ENGLISH, SHIPPED / role, os.cpu_count())
