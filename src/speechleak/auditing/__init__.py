"""Study → jobs → stored guesses → results → verdicts."""
