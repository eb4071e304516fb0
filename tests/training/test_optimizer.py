import pytest
import torch

from hf_tbcnn.training.steps.optimizer import MuonAdamW


@pytest.mark.parametrize("shape", [(6, 20), (20, 6), (8, 8)])
def test_muon_update_is_the_polar_factor_of_the_gradient(shape):
    torch.manual_seed(0)
    weight, gradient = torch.nn.Parameter(torch.randn(shape)), torch.randn(shape)
    initial, weight.grad = weight.detach().clone(), gradient.clone()
    MuonAdamW([{"params": [weight], "orthogonal": True}], torch.float32, lr=0.1, weight_decay=0.5).step()
    update = (initial * 0.95 - weight.detach()) / (0.1 * 0.2 * max(shape) ** 0.5)
    left, _, right = torch.linalg.svd(gradient, full_matrices=False)
    rotated = left.T @ update @ right.T
    torch.testing.assert_close(rotated, rotated.diagonal().diag(), atol=1e-3, rtol=0)
    assert ((rotated.diagonal() - 1).abs() < 0.35).all()


def test_other_groups_equal_adamw_and_the_state_round_trips():
    torch.manual_seed(0)
    initial, gradients = torch.randn(2, 4, 5), torch.randn(4, 2, 4, 5)

    def run_steps(reload_state):
        weights = [torch.nn.Parameter(values.clone()) for values in (*initial, initial[1])]
        groups = [{"params": weights[:1], "orthogonal": True}, {"params": weights[1:2]}]
        optimizer, reference = MuonAdamW(groups, torch.float32), torch.optim.AdamW(weights[2:])
        for first, second in gradients:
            if reload_state:
                state, optimizer = optimizer.state_dict(), MuonAdamW(groups, torch.float32)
                optimizer.load_state_dict(state)
            weights[0].grad, weights[1].grad, weights[2].grad = first.clone(), second.clone(), second.clone()
            optimizer.step()
            reference.step()
        return weights

    weights = run_steps(reload_state=False)
    torch.testing.assert_close(weights[1], weights[2])
    torch.testing.assert_close(run_steps(reload_state=True), weights)
