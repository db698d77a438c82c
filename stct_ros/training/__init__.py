"""How the shipped weight files are made."""
