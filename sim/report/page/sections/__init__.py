"""The sections of a report on runs. Each formats views, and works out no figure itself."""
