"""Components and their matched filters."""
