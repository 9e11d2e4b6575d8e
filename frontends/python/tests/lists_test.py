import torch


def test_a_list_operation_is_one_launch(compiled, device):
    def f(xs, ys):
        zs = torch._foreach_add(torch._foreach_mul(xs, 0.5), ys, alpha=2)
        zs = torch._foreach_addcdiv(zs, xs, torch._foreach_exp(ys), 0.1)
        return torch._foreach_maximum(torch._foreach_lerp(zs, ys, 0.3), 0)

    xs, ys = ([torch.randn(3 + 50 * i, device=device) for i in range(20)] for _ in "xy")
    subject = compiled(f)
    subject.check(xs, ys)
    assert [region.kernels for region in subject.regions] == [1]


def test_lists_are_reduced_and_updated_in_place(compiled, device):
    def clip(xs):
        total = torch.stack(torch._foreach_norm(xs)).norm()
        torch._foreach_mul_(xs, 1 / total)
        return total

    xs = [torch.randn(n, 7, device=device) for n in (1, 30, 500)]
    copies = [x.clone() for x in xs]
    torch.testing.assert_close((compiled(clip).fast(xs), xs), (clip(copies), copies))
