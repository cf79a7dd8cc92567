import numpy as np
import pytest
import torch
from torch import nn

from spacy_mmrn.errors import MmrnError
from spacy_mmrn.learning import Calibrator, LatticeProblem, Reward, max_margin, objectives, set_f1
from spacy_mmrn.learning.averaging import WeightAverage
from spacy_mmrn.learning.registry import look_up
from spacy_mmrn.search import Lattice

# The paper's figure 3: "who played meg in season 1 of family guy?"
GOLD = {"Lacey Chabert"}
CAST = GOLD | {"Seth MacFarlane", "Alex Borstein", "Seth Green", "John Viener", "Alec Sulkin"}
PARSES = [CAST, GOLD, {"Seth MacFarlane"}]  # the cast; the cast who play Meg; the creator


def choice(scores, answers=PARSES):
    """A problem of one step, whose delayed reward is the F1 of the chosen parse's answers."""
    scores = torch.tensor([scores], requires_grad=True)
    n = len(answers)
    lattice = Lattice.chain(np.array([0, 1]), scores.detach().numpy(), np.zeros((n, n)))
    reward = Reward(
        delayed=lambda paths: np.array([set_f1(answers[a], GOLD) for a in paths.actions])
    )
    return LatticeProblem(lattice, scores, None, reward, np.random.default_rng(0))


def loss_and_gradient(objective, problem):
    loss = objective(problem)
    loss.backward()
    return loss.item(), problem.scores.grad.flatten().tolist()


def test_the_papers_reward():
    assert set_f1(CAST, GOLD) == pytest.approx(2 / 7)


def test_the_loss_and_its_gradient_on_the_papers_example():
    loss, gradient = loss_and_gradient(max_margin, choice([2.0, 1.5, 0.0]))
    assert loss == pytest.approx((2.0 - 2 / 7) - (1.5 - 1.0))
    assert gradient == [1, -1, 0]


def test_the_most_violated_path_need_not_score_highest():
    loss, gradient = loss_and_gradient(max_margin, choice([1.0, 1.5, 0.9]))
    assert (loss, gradient) == (pytest.approx(0.4), [0, -1, 1])


def test_no_loss_once_every_margin_holds():
    assert loss_and_gradient(max_margin, choice([0.0, 1.1, 0.0])) == (0, [0, 0, 0])


def test_the_score_breaks_ties_between_best_rewards():
    problem = choice([2.0, 0.0, 0.5], answers=[CAST, GOLD, GOLD])
    assert loss_and_gradient(max_margin, problem)[1] == [1, 0, -1]


@pytest.mark.parametrize("beam_width", [0, 4])
def test_immediate_rewards_give_the_structured_hinge(beam_width):
    scores = torch.tensor([[0.0, 0.5], [3.0, 0.0]], requires_grad=True)
    transitions = torch.zeros(2, 2, requires_grad=True)
    lattice = Lattice.chain(np.array([0, 2]), scores.detach().numpy(), np.zeros((2, 2)))
    reward, rng = Reward(np.array([[1.0, 0.0], [1.0, 0.0]])), np.random.default_rng(0)
    problem = LatticeProblem(lattice, scores, transitions, reward, rng, beam_width)
    assert loss_and_gradient(max_margin, problem) == (1.5, [-1, 1, 0, 0])
    assert transitions.grad.tolist() == [[-1, 0], [1, 0]]


def test_reinforce_estimates_the_gradient_of_the_expected_reward():
    problem, runs = choice([0.3, 0.0, -0.2]), 300
    for _ in range(runs):
        look_up(objectives, "reinforce")(problem).backward()
    exact = expected_reward_gradient(problem)
    assert (problem.scores.grad[0] / runs).tolist() == pytest.approx(exact, abs=0.02)


def test_reinforce_plus_is_exact_once_every_path_is_sampled():
    problem = choice([0.3, 0.0, -0.2])
    gradient = loss_and_gradient(look_up(objectives, "reinforce+"), problem)[1]
    assert gradient == pytest.approx(expected_reward_gradient(problem), abs=1e-6)


def expected_reward_gradient(problem):
    p, rewards = problem.scores.detach()[0].softmax(0).numpy(), np.array([2 / 7, 1, 0])
    return -p * (rewards - p @ rewards)


def test_an_unknown_objective_lists_the_known_ones():
    with pytest.raises(MmrnError, match=r"'hinge'.*max-margin.*--code"):
        look_up(objectives, "hinge")


def test_calibration_recovers_the_true_probabilities():
    rng = np.random.default_rng(0)
    margins = rng.normal(size=(5000, 1))
    correct = rng.random(5000) < 1 / (1 + np.exp(-(3 * margins[:, 0] + 1)))
    assert Calibrator([1.0, 0.0]).fit(margins, correct).weights == pytest.approx([3, 1], abs=0.2)


def test_a_flawless_dev_set_does_not_give_certainty():
    margins = np.ones((20, 1))
    assert 0.8 < Calibrator([1.0, 0.0]).fit(margins, np.ones(20, bool))(margins)[0] < 0.99


def test_the_weight_average_smooths_and_forgets_the_start():
    network = nn.Linear(1, 1)
    average = WeightAverage(network)
    for step in range(200):
        network.weight.data.fill_(10.0 + (-1) ** step)
        average.add(network)
    assert average.network.weight.item() == pytest.approx(10, abs=0.1)
