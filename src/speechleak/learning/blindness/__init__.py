"""Whether a release depends on the speech, and whether a front end's features follow all of that."""
