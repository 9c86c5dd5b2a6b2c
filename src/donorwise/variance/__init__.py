"""How much of each gene's variance among cells goes with the donor, the group and the rest of the design."""
