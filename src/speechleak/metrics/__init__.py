"""From references and guesses to figures with intervals."""
