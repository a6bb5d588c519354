"""The signs and sizes of links, from plain regressions that need no fitted model."""
