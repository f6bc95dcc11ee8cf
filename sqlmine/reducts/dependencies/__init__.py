"""Exact and approximate functional dependencies (Phong et al.)."""
