import torch

from training.voice.gru import run_gru


def test_run_gru_matches_the_outputs_and_gradients_of_torch():
    torch.manual_seed(0)
    gru, state = torch.nn.GRU(16, 16), torch.randn(5, 16).tanh()
    inputs, output_grads = torch.randn(12, 5, 16, requires_grad=True), torch.randn(12, 5, 16)
    actual, expected = (
        [outputs, *torch.autograd.grad(outputs, [inputs, *gru.parameters()], output_grads)]
        for outputs in (run_gru(gru, inputs, state), gru(inputs, state[None])[0])
    )
    torch.testing.assert_close(actual, expected)
