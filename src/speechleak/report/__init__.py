"""Results for people: in the terminal, as tables and figures, and as one HTML page."""
