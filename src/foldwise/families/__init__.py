"""Step 4: the families of models, and which of them a table gets."""

from foldwise.families.catalogue import FAMILIES
from foldwise.families.family import Candidate, Family, own_family

__all__ = ["FAMILIES", "Candidate", "Family", "own_family"]
