"""What a table's names, variable labels and values suggest about the order of its columns.

A wrong suggestion is worse than none, so a name counts only if every word of it is understood.
"""
