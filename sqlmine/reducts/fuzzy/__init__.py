"""Fuzzy rough selection (Thien): columns are judged by how alike they make rows of different classes."""
