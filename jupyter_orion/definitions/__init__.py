"""From notebook files to frozen definitions."""
