"""Speech that a synthesiser makes: the built-in corpus, and training speech for attackers."""
