"""The ledger of the bets that the user placed: recording, correcting, importing and listing them."""
