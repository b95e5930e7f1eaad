"""The live error of the predictions, and what to tell the user."""
