"""What each learner can do: T-BMIRT (Liu, Wu and Huang, "SARLR") as an online Gaussian filter.

Nothing is imported here, so that an engine with no assessments never loads Numba for this.
"""
