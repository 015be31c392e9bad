"""The bets that the user placed: what can be asked of the ledger, and how it is done."""
