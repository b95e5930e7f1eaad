"""The motion models, the limits that they work within, and their uncertainty."""
