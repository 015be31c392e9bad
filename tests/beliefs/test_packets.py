import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import integrate, special, stats

from fairline import FairlineError
from fairline.beliefs import NO_KNOWLEDGE, Beta, Dirichlet, LogitNormal, Race, Scenarios

counts = st.floats(0.5, 1e4)


def test_packets_add_up_to_the_published_lines():
    assert (NO_KNOWLEDGE.mean, NO_KNOWLEDGE.variance, NO_KNOWLEDGE.nu) == approx((0.5, 1 / 12, 2))
    home = NO_KNOWLEDGE + Beta.from_counts(55, 100)
    assert home == Beta(56, 46)
    assert (home.mean, home.variance) == approx((0.549020, 0.002404), abs=5e-7)
    assert home.american == approx(-121.739, abs=5e-4)
    both = home + Beta.from_counts(17, 20).opposite
    assert both == Beta(59, 63)
    assert (both.mean, both.variance) == approx((0.483607, 0.002030), abs=5e-7)
    assert both.american == approx(106.780, abs=5e-4)
    assert (home + Beta(1, 0)).mean == approx(57 / 103) == approx(0.553398, abs=5e-7)


def test_a_reaction_reveals_nu_and_neutral_ground_reveals_an_edge():
    book = Beta.from_reaction(0.5, 0.501639, Beta(1, 0))
    assert book.counts == approx((153.0, 152.0), abs=0.05)
    assert Beta(153, 152).american == approx(-100.6579, abs=5e-5)
    neutral = Beta(153, 152) - Beta(56, 45)
    assert neutral == Beta(97, 107)
    assert neutral.mean == approx(0.475490, abs=5e-7)
    assert neutral.opposite.edge("+100.6579") == approx(0.052, abs=5e-4)


@pytest.mark.slow
@given(counts, counts, st.integers(1, 50))
def test_any_reaction_gives_back_the_packet(alpha, beta, losses):
    before, evidence = Beta(alpha, beta), Beta(0, losses)
    found = Beta.from_reaction(before.mean, (before + evidence).mean, evidence)
    assert (found - evidence).counts == approx(before.counts, rel=1e-6)


@given(counts, counts)
def test_a_beta_agrees_with_scipy(alpha, beta):
    packet, known = Beta(alpha, beta), stats.beta(alpha, beta)
    assert packet.interval() == approx(known.interval(0.9))
    assert packet.density(packet.mean) == approx(known.pdf(packet.mean))
    assert Beta.from_mean(known.mean(), sigma=known.std()).counts == approx((alpha, beta))


def test_packets_from_lines():
    assert Beta.from_line("+150", 100).counts == approx((40, 60))
    assert Beta.from_line([-110, -110], 300).counts == approx((150, 150))
    market = Dirichlet.from_line([2.7, 2.3, 4.4], 1000)
    assert market.alpha == approx((359.1711, 423.7308, 217.0981), abs=1e-3)
    packet = Dirichlet([1, 1, 1]) + Dirichlet([5, 2, 1]) - Dirichlet([1, 0, 0])
    assert (packet.nu, packet[1], packet.mean) == (10, Beta(3, 7), [0.5, 0.3, 0.2])
    assert packet.american == approx([100, 233.3333, 400])


@pytest.mark.slow
def test_counts_in_stored_data(scene):
    scene.quote(0, "pinnacle", home=1.9, away=1.9).replay()
    led_and_won = "SELECT count_if(range < 17), count(*) FROM range(20)"
    packet = NO_KNOWLEDGE + Beta.from_sql(led_and_won, scene.db)
    assert (packet, packet.price) == (Beta(18, 4), approx(22 / 18))
    assert Dirichlet.from_sql("SELECT 5, 3, count(*) FROM events", scene.db) == Dirichlet([5, 3, 1])
    with pytest.raises(FairlineError, match="one row of counts"):
        Beta.from_sql("FROM ticks", scene.db)


def test_a_runner_narrows_as_entries_and_prices_arrive():
    unknown, entered = Beta.from_field(range(6, 15)), Beta.from_field(10)
    priced = entered + Beta.from_line(8.0, 200)
    assert unknown.mean == approx(0.1076, abs=1e-4)
    assert entered.counts == approx((1, 9))
    assert unknown.sigma > entered.sigma > priced.sigma


def test_a_coin_from_a_bag_is_priced_at_the_mean():
    assert Scenarios([0.5, 0.75]).mean == 0.625
    assert Scenarios([0.5, 0.75]).to_beta().counts == approx((8.75, 5.25))  # ν = 0.625 × 0.375 / 0.125² − 1


def test_the_published_scenarios():
    team, both_games = Scenarios([0.525, 0.63, 0.655, 0.71]), Race(2, 1)
    assert 1 - both_games.chance(team) == approx(0.5986, abs=5e-5)
    after = team.updated(1, 3)
    assert after.weights == approx((0.3460, 0.2519, 0.2277, 0.1744), abs=5e-5)
    assert 1 - both_games.belief(after).to_beta().mean == approx(0.6190, abs=5e-5)
    assert both_games.game_chances(0.5) == approx([0.7071], abs=5e-5)


def expectation(belief, function):
    def weighted(z):
        return function(special.expit(belief.logit_mean + belief.logit_sigma * z)) * math.exp(-z * z / 2)

    return integrate.quad(weighted, -9, 9, epsabs=0, points=range(-8, 9))[0] / math.sqrt(math.tau)


@pytest.mark.parametrize("spread", [0.05, 0.6, 3])
def test_a_race_is_integrated_over_the_belief(spread):
    belief = LogitNormal(0.3, spread)
    exact = expectation(belief, lambda p: sum(math.comb(9 + k, k) * p**10 * (1 - p) ** k for k in range(10)))
    assert Race.to(10).chance(belief) == approx(exact, abs=1e-8)
    assert Race.to(10).chance([belief] * 19) == approx(exact, abs=1e-8)
    assert exact < Race.to(10).chance(belief.mean)
    assert Race.to(10).game_chances(exact, spread) == approx([belief.mean])


@pytest.mark.slow
@given(counts, counts)
def test_a_race_over_a_beta_is_a_beta_binomial_tail(alpha, beta):
    assert Race.best_of(7, (1, 0)).chance(Beta(alpha, beta)) == approx(stats.betabinom.sf(2, 6, alpha, beta), abs=1e-8)


@pytest.mark.parametrize(("spread", "wins", "games"), [(0.1, 5, 6), (1, 5, 6), (4, 10, 10), (2, 300, 1000)])
def test_frames_won_give_the_exact_posterior_price(spread, wins, games):
    def likelihood(p):
        return p**wins * (1 - p) ** (games - wins)

    belief = LogitNormal(0.2, spread)
    exact = expectation(belief, lambda p: p * likelihood(p)) / expectation(belief, likelihood)
    assert belief.updated(wins, games).mean == approx(exact, abs=1e-7)
    assert belief.updated(wins, games).logit_sigma < spread


def test_the_same_frames_move_a_wide_belief_further():
    assert 0.5 < LogitNormal(0, 0.1).updated(4, 5).mean < 0.505 < 0.6 < LogitNormal(0, 0.8).updated(4, 5).mean


def test_a_logit_normal_shifts_and_converts():
    assert LogitNormal(0, 0).shifted(math.log(3)).mean == approx(0.75)
    assert LogitNormal.from_beta(Beta(56, 46)).to_beta().counts == approx((56, 46))
    assert integrate.quad(LogitNormal(0.4, 0.7).density, 0, special.expit(0.4))[0] == approx(0.5)


def test_each_game_may_have_its_own_chance():
    assert Race.best_of(3).chance([0.6, 0.4, 0.7]) == approx(0.6 * 0.4 + (0.6 * 0.6 + 0.4 * 0.4) * 0.7)
    shifts = special.logit([0.6, 0.4, 0.7]).tolist()
    assert Race.best_of(3).game_chances(0.604, shifts=shifts) == approx([0.6, 0.4, 0.7])


def test_series_prices_are_checked_against_game_prices():
    check = Race(2, 1).check([1.9, 1.9], [1.25, 2.0])
    assert (check.from_games, check.quoted, *check.edges) == approx((0.4, 0.5, -0.24, 0.14))
    assert math.prod(check.game_chances) == approx(0.5)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Beta(56, 46) - Beta(57, 1), "more than the packet holds"),
        (lambda: Beta(math.nan, 1), "count must be"),
        (lambda: Beta.from_counts(5, 4), "wins in 4 games"),
        (lambda: Beta.from_mean(55, nu=10), "55% is written 0.55"),
        (lambda: Beta.from_mean(0.5, sigma=0.5), "under 0.5"),
        (lambda: Beta.from_mean(0.5), "either nu or sigma"),
        (lambda: Beta.from_reaction(0.5, 0.49, Beta(1, 0)), "cannot move"),
        (lambda: Beta.from_line([2.7, 2.3, 4.4], 10), "both sides"),
        (lambda: Beta(3, 0).interval(), "count of zero"),
        (lambda: Beta(3, 0).price, "has no price"),
        (lambda: Beta(1, 1) + Dirichlet([1, 1, 1]), "different numbers of outcomes"),
        (lambda: Scenarios([0.5, 0.6], [1]), "as many weights"),
        (lambda: Scenarios([0.6, 0.6]).to_beta(), "known exactly"),
        (lambda: LogitNormal(0, -1), "sigma in log-odds"),
        (lambda: Race.best_of(6), "odd number"),
        (lambda: Race.to(4, (4, 1)), "unfinished race"),
        (lambda: Race.to(2).chance([0.5, 0.5]), "each of the 3 left"),
    ],
)
def test_impossible_input_is_named(mistake, message):
    with pytest.raises(FairlineError, match=message):
        mistake()
