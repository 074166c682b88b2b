"""The seven steps, one package each. A step imports only earlier ones."""
