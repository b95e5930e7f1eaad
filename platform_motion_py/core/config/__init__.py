"""The limits and the settings: their one table, and their one validator."""
