"""The methods that turn speech into a release."""
