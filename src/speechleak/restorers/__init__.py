"""What brings a release nearer to the clean speech, from the release and public settings alone."""
