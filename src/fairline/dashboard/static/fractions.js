// Prices as British bookmakers write them.

const ODDS_AGAINST = `21/20 11/10 6/5 5/4 13/10 4/3 11/8 7/5 6/4 8/5 13/8 7/4 9/5 15/8 85/40 11/5 9/4 12/5 5/2 13/5 11/4
  14/5 100/30 7/2 9/2`;
const ODDS_ON = `20/21 10/11 9/10 20/23 5/6 4/5 10/13 8/11 5/7 4/6 5/8 8/13 4/7 8/15 40/85 4/9 2/5 4/11 3/10 2/7 2/9 2/11
  2/13 2/15 2/17 1/3 1/6 1/7 1/8 1/9 1/12 1/14 1/16`;
const LADDER = `${ODDS_AGAINST} ${ODDS_ON}`.split(/\s+/).map((rung) => rung.split("/").map(Number));

const divisor = (a, b) => (b ? divisor(b, a % b) : a);
const lowest = (top, bottom) => `${top / divisor(top, bottom)}/${bottom / divisor(top, bottom)}`;
const tidy = (number) => Number(number.toFixed(6));

/** The rung that a feed would have written as this price, or else the price itself. `round` sets a limit's safe side. */
export function fraction(winnings, round) {
  const gap = ([top, bottom]) => tidy(top / bottom - winnings);
  const isSafe = (rung) => (round === Math.ceil ? gap(rung) >= 0 : round !== Math.floor || gap(rung) <= 0);
  const near = LADDER.filter((rung) => Math.abs(gap(rung)) <= Math.min(0.005, 0.05 * winnings) && isSafe(rung));
  const [rung] = near.sort((a, b) => Math.abs(gap(a)) - Math.abs(gap(b)));
  if (rung) return rung.join("/");
  if (winnings < 0.1) return `1/${-round(tidy(-1 / winnings))}`;
  const bottom = winnings < 10 ? 100 : 2;
  return lowest(round(tidy(winnings * bottom)), bottom);
}
