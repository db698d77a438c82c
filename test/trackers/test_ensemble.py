import pytest
import torch

from stct_ros.trackers.ensemble.descent import Descent
from stct_ros.trackers.ensemble.losses import euclidean_loss, sequential_losses
from stct_ros.trackers.ensemble.parameters import EnsembleParameters
from stct_ros.trackers.ensemble.training import Ensemble, centred_sample


def sample(seed):
    features = torch.randn(16, 12, 12, generator=torch.Generator().manual_seed(seed))
    return centred_sample(features, (6.5, 6.5), 1.0)


def ensemble(pace=1000, **values):
    values = {"learners": 8, "first_members": 1, "first_rate": 1e-3, "batch": 1} | values
    model = Ensemble([sample(0)], EnsembleParameters(**values), seed=0)
    while model.steps_left:
        model.train(pace)
    model.select()
    return model


def members(model):
    assert set(model.members.tolist()) <= {0, 1}
    return set(model.members.nonzero().flatten().tolist())


def answers(model, features):
    return model.learners.masked(features[None]).detach()


def test_the_best_learner_starts_the_ensemble():
    model, (features, label) = ensemble(), sample(0)
    losses = euclidean_loss(answers(model, features), label[None])
    assert members(model) == {losses.argmin().item()}
    assert model.heat_map(features)[6, 6] == pytest.approx(1)


def test_training_in_instalments_ends_as_it_does_at_once():
    features = sample(1).features
    assert torch.equal(ensemble(pace=3).heat_map(features), ensemble().heat_map(features))


def test_the_candidate_with_the_least_loss_joins():
    model, (features, label) = ensemble(update_rate=0.0), sample(1)
    for _ in range(7):
        before = members(model)
        _, losses = sequential_losses(answers(model, features), label[None], model.members, 0.2)
        model.update(sample(1))
        assert members(model) == before | {min(set(range(8)) - before, key=losses.__getitem__)}
    model.update(sample(1))
    assert len(members(model)) == 8


def test_nobody_joins_while_the_loss_is_under_epsilon():
    model = ensemble(epsilon=1000.0)
    model.update(sample(1))
    assert len(members(model)) == 1


def test_updates_learn_a_new_look():
    model = ensemble(update_rate=1e-3)
    before = model.heat_map(sample(1).features)[6, 6]
    for _ in range(15):
        model.update(sample(1))
    assert before < 0.5 < model.heat_map(sample(1).features)[6, 6]


@pytest.mark.parametrize("masks", [True, False])
def test_stct_um_trains_as_it_tests(masks):
    model, features = ensemble(masks=masks), sample(0).features
    plain = model.learners.mean(features[None], torch.ones(8))
    assert torch.allclose(answers(model, features).mean(1), plain, atol=1e-5) != masks


def test_otct_trains_all_learners_as_one():
    model = ensemble(sequential=False, masks=False)
    assert len(members(model)) == 8
    assert model.heat_map(sample(0).features).argmax() == 6 * 12 + 6


def test_a_rate_that_diverges_is_named():
    with pytest.raises(ValueError, match="diverged; lower first_rate"):
        ensemble(first_rate=1.0)


def test_memory_is_bounded():
    model = ensemble(memory=3, batch=3)
    for seed in range(10):
        model.update(sample(seed))
    assert len(model._memory) == 3


def test_centring_moves_features_and_label_together():
    features = torch.zeros(1, 12, 12)
    features[0, 2, 9] = 1
    moved, label = centred_sample(features, (9.4, 2.6), 1.0)
    assert moved.argmax() == label.argmax() == 5 * 12 + 6


def test_descent_takes_the_steps_of_torchs_sgd():
    start = torch.randn(5, generator=torch.Generator().manual_seed(0))
    own, reference = (start.clone().requires_grad_() for _ in range(2))
    descent = Descent([own], 0.6, 0.05)
    optimizer = torch.optim.SGD([reference], 0.01, 0.6, weight_decay=0.05)
    for _ in range(5):
        descent.step(own.pow(4).sum(), 0.01)
        optimizer.zero_grad()
        reference.pow(4).sum().backward()
        optimizer.step()
    assert torch.equal(own, reference)
