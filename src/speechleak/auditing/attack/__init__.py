"""An attack on one recording or release. It needs no corpus, and gives no verdict."""
