import torch
from torch.testing import assert_close

from grasame_dgl.model.losses import compute_text_loss
from grasame_dgl.model.sampled_softmax import SoftmaxSampler


def test_sampled_normalizer_and_its_gradient_are_unbiased():
    torch.manual_seed(0)
    states, output_weight = torch.randn(1, 8, requires_grad=True), torch.randn(32_128, 8) / 2
    labels = torch.tensor([[0, 30_000]])
    sampler = SoftmaxSampler(torch.randint(9000, (999,)), len(output_weight))
    samples = [sampler.sample_tokens(labels[:, 1], offset) for offset in range(32)]
    assert all(len(sample.token_ids) < len(output_weight) / 8 for sample in samples)

    def compute_perplexity_and_gradient(sample):
        perplexity = compute_text_loss(states, output_weight, labels, sample).exp()
        return torch.cat([perplexity[None], torch.autograd.grad(perplexity, states)[0][0]]).detach()

    estimates = torch.stack(list(map(compute_perplexity_and_gradient, samples)))
    expected = compute_perplexity_and_gradient(None)
    assert not estimates[0].equal(expected)
    assert_close(estimates.mean(0), expected, rtol=1e-3, atol=1e-3)
