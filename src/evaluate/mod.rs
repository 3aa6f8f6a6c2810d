//! Scoring class maps and comparing classifiers.
