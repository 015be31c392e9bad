"""What a price is worth. `chance` is always the chance of winning given no push."""

from fairline.jit.compiler import kernel


@kernel
def backing_odds(price: float, lay: bool) -> float:
    """Laying at `price` is backing the opposite at these odds, with the liability as the stake."""
    return price / (price - 1) if lay else price


@kernel
def after_commission(odds: float, commission: float) -> float:
    return 1 + (odds - 1) * (1 - commission)


@kernel
def cost_of_winning(odds: float, commission: float, fee_rate: float) -> float:
    """Commission, with a fee of fee_rate * p * (1 - p) on a contract costing p put as a share of the winnings."""
    if not fee_rate:
        return commission
    return 1 - (1 - commission) * (odds - fee_rate) / (odds + fee_rate * (odds - 1))


@kernel
def edge(chance: float, odds: float, at_risk: float) -> float:
    """Expected return per unit staked. `at_risk` is the share of the stake that no push gives back."""
    return at_risk * (chance * odds - 1)


@kernel
def kelly(chance: float, odds: float) -> float:
    return (chance * odds - 1) / (odds - 1)


@kernel
def odds_for_edge(wanted: float, chance: float, at_risk: float, commission: float, fee_rate: float) -> float:
    """The quoted odds at which the edge is `wanted`."""
    odds = net = (1 + wanted / at_risk) / chance
    for _ in range(4):  # a fee depends a little on the odds
        odds = 1 + (net - 1) / (1 - cost_of_winning(odds, commission, fee_rate))
    return odds
