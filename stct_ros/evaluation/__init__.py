"""Scoring trackers on annotated sequences."""
