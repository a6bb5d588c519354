"""The probability of rows under one network or several, with their gaps summed out."""
