"""The score of tables that hold categories, ordered levels and measurements together."""

from ordermcmc.models.mixed.scorer import MixedScorer

__all__ = ["MixedScorer"]
