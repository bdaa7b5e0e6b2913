"""What every layer stands on: errors, seeds, specs, tables and safe storage."""
