"""Speech estimated from any release, for people and untuned recognisers to hear."""
