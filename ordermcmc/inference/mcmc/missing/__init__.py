"""Averaging over missing cells as well as structures, by data augmentation (Tanner & Wong 1987)."""
