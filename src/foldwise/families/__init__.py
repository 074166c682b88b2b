"""The families of models, each of which sizes itself to a table."""

from foldwise.families.catalogue import FAMILIES
from foldwise.families.family import Candidate, Family
from foldwise.families.own import own_family

__all__ = ["FAMILIES", "Candidate", "Family", "own_family"]
