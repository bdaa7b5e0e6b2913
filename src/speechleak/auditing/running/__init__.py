"""Jobs, and how they are run and cached."""
