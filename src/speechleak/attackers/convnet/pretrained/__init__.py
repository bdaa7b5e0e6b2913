"""The weights that ship, and whose speech they were trained on."""
