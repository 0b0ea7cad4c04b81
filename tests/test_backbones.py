import os
import random
from contextlib import suppress

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch.nn import functional

from signscribe import SignscribeError
from signscribe.features.pictures.kinds import BackboneFeatures, PictureFeatures
from signscribe.networks.backbones.clips import Inflated, ResNet3d
from signscribe.networks.backbones.frames import FrameEncoder
from signscribe.networks.backbones.pair import layout_of
from signscribe.networks.backbones.weights import load_checked, read_checkpoint
from signscribe.networks.ctm.network import Pyramid
from signscribe.networks.devices import picture_runner
from signscribe.recognizer.encoders import build_encoder
from signscribe.training.pictures import BackboneEncoding
from signscribe.training.recipe import Pretrained


def noise(*shape):
    return torch.randint(
        256, (*shape, 32, 32, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0)
    )


def correlated(name="test_resnet", size=32):
    torch.manual_seed(0)
    encoder = FrameEncoder(name, size, 3)
    for block in encoder.correlations:
        torch.nn.init.normal_(block.restore.weight)
    return encoder


def hara_shapes(shortcuts):
    """The tensors of a checkpoint of Hara et al.'s ResNet-18, written out from its description."""
    convolutions, norms = {"conv1": (64, 3, 7, 7, 7)}, {"bn1": 64}
    for layer, (inputs, width) in enumerate([(64, 64), (64, 128), (128, 256), (256, 512)], 1):
        for name in ("0.conv1", "0.conv2", "1.conv1", "1.conv2"):
            convolutions[f"layer{layer}.{name}"] = (width, inputs if name == "0.conv1" else width, 3, 3, 3)
            norms[f"layer{layer}.{name.replace('conv', 'bn')}"] = width
        if shortcuts and layer > 1:
            convolutions[f"layer{layer}.0.downsample.0"] = (width, inputs, 1, 1, 1)
            norms[f"layer{layer}.0.downsample.1"] = width
    parts = ("weight", "bias", "running_mean", "running_var")
    shapes = {f"{name}.{part}": (width,) for name, width in norms.items() for part in parts}
    return (
        shapes | {f"{name}.weight": shape for name, shape in convolutions.items()} | {"fc.weight": (400, 512)}
    )


def filled(shapes):
    return {name: torch.full((1,), 1e-3).expand(shape) for name, shape in shapes.items()}


def test_the_pyramid_is_three_convolutions_of_kernel_and_stride_two():
    pyramid, clips = Pyramid(3, 5, 5, 8, 0.2).eval(), torch.randn(2, 8, 3)
    expected = clips.transpose(1, 2)
    for convolution, _, _ in pyramid:
        expected = functional.conv1d(expected, convolution.weight[..., 0], convolution.bias, stride=2).relu()
    assert (len(pyramid), expected.shape) == (3, (2, 5, 1))
    assert torch.allclose(pyramid(clips), expected.transpose(1, 2), atol=1e-6)


@pytest.mark.parametrize(
    ("kernel", "stride", "frames"), [(7, 1, 8), (3, 2, 4), (3, 2, 3), (1, 2, 4), (3, 1, 1)]
)
def test_an_inflated_convolution_is_the_2d_kernel_repeated_over_time(kernel, stride, frames):
    layer, x, edge = Inflated(2, 3, kernel, (stride, 2, 2)), torch.randn(2, 2, frames, 9, 9), kernel // 2
    padded = functional.pad(x, (0, 0, 0, 0, edge, edge), mode="replicate")
    weight = layer.weight.repeat(1, 1, kernel, 1, 1) / kernel
    assert torch.allclose(
        layer(x), functional.conv3d(padded, weight, None, (stride, 2, 2), (0, edge, edge)), atol=1e-5
    )


@pytest.mark.parametrize("layers", [3, 4])
def test_the_pair_measures_each_frame_once_and_a_still_clip_as_its_frame(layers):
    pair, shown = build_encoder(BackboneFeatures(size=32, layers=layers)), []
    pair.frames.register_forward_pre_hook(lambda _, inputs: shown.append(len(inputs[0])))
    vectors = picture_runner(pair, mixed=False)(noise(9)[[0] * 8 + list(range(1, 9))].numpy())
    assert shown == [len(vectors)] == [12]
    assert vectors[0, 512:] == pytest.approx(vectors[0, :512], rel=1e-3, abs=1e-4)
    assert vectors[4, 512:] != pytest.approx(vectors[4, :512], rel=1e-3, abs=1e-4)


def test_a_kinetics_checkpoint_is_used_and_said_to_be(tmp_path):
    weights = {f"module.{name}": tensor for name, tensor in filled(hara_shapes(shortcuts=False)).items()}
    torch.save(
        {"epoch": 200, "arch": "resnet-18", "state_dict": weights},
        tmp_path / "k.pth",
        _use_new_zipfile_serialization=False,
    )
    encoding = BackboneEncoding(
        BackboneFeatures(size=32), Pretrained("none", str(tmp_path / "k.pth")), [], "cpu"
    )
    assert encoding.kind.clips == "kinetics-a"
    assert (encoding.encoder.clips.layer4[1].conv2.weight == 1e-3).all()
    assert "from a Kinetics checkpoint" in encoding.origin


@pytest.fixture(scope="module")
def resnet_3d():
    """A network with learned shortcuts, which has accepted a complete checkpoint."""
    shapes = hara_shapes(shortcuts=True)
    network = ResNet3d(layout_of(shapes))
    load_checked(network, filled(shapes), "k.pth", "it")
    return network


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"conv1.weight": (64, 3, 3, 7, 7)},
            r"conv1.weight has the shape \(64, 3, 3, 7, 7\), not \(64, 3, 7, 7, 7\)",
        ),
        ({"layer3.1.bn2.bias": None}, "layer3.1.bn2.bias is missing"),
        ({"layer1.2.conv1.weight": (64, 64, 3, 3, 3)}, "no place for layer1.2.conv1.weight"),
    ],
)
def test_weights_of_another_network_are_refused_by_name(resnet_3d, change, message):
    shapes = {name: shape for name, shape in (hara_shapes(shortcuts=True) | change).items() if shape}
    with pytest.raises(SignscribeError, match=f"k.pth.*{message}"):
        load_checked(resnet_3d, filled(shapes), "k.pth", "it")


def test_weights_that_are_not_finite_are_refused_by_name():
    network = torch.nn.Linear(2, 2)
    with pytest.raises(SignscribeError, match=r"k\.pth: bias has values that are not finite"):
        load_checked(network, network.state_dict() | {"bias": torch.full((2,), torch.nan)}, "k.pth", "it")


@pytest.mark.parametrize("zipped", [True, False])
def test_a_checkpoint_is_never_run(tmp_path, zipped):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"state_dict": Trap()}, tmp_path / "k.pth", _use_new_zipfile_serialization=zipped)
    with pytest.raises(SignscribeError, match="never run"):
        read_checkpoint(tmp_path / "k.pth")
    assert not (tmp_path / "ran").exists()


def test_an_old_checkpoint_gives_its_tensors_and_a_damaged_one_an_error(tmp_path):
    whole, path, rng = torch.arange(24.0).reshape(4, 6), tmp_path / "k.pth", random.Random(0)
    weights = torch.nn.BatchNorm1d(3).state_dict()
    weights |= {"view": whole[1:, ::2].T, "half": whole.half(), "parameter": torch.nn.Parameter(whole)}
    weights |= {"brain": whole.bfloat16(), "mask": whole > 3, "none": torch.empty(0)}
    stored = {
        "state_dict": weights,
        "size": whole.shape,
        "seen": {1},
        "optimizer": {"state": {7: {"momentum": whole.double()}}},
    }
    torch.save(stored, path, _use_new_zipfile_serialization=False)
    torch.testing.assert_close(read_checkpoint(path), weights, rtol=0, atol=0)
    data = path.read_bytes()
    for at in rng.sample(range(len(data)), 200):
        path.write_bytes(data[:at])
        with pytest.raises(SignscribeError, match="damaged"):
            read_checkpoint(path)
        path.write_bytes(data[:at] + rng.randbytes(1) + data[at + 1 :])
        with suppress(SignscribeError):
            read_checkpoint(path)


@pytest.mark.parametrize("content", [b"", b"<html>", b"PK\3\4", b"\x80\x02"])
@pytest.mark.parametrize("name", ["k.pth", "k.safetensors"])
def test_a_damaged_checkpoint_is_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(SignscribeError, match=name):
        read_checkpoint(tmp_path / name)


def test_2d_weights_come_from_a_file(tmp_path):
    weights = FrameEncoder("test_resnet", 32).backbone.state_dict()
    save_file(weights | {"fc.bias": torch.zeros(9)}, path := tmp_path / "w.safetensors")
    assert torch.equal(
        FrameEncoder("test_resnet", 32, weights=str(path)).backbone.conv1[0].weight, weights["conv1.0.weight"]
    )
    with pytest.raises(SignscribeError, match=r"not the weights of resnet18: conv1\.weight"):
        FrameEncoder("resnet18", 32, weights=str(path))


@pytest.mark.parametrize("name", ["resnet19", "resnet18.nothing"])
def test_an_unknown_backbone_is_refused(name):
    with pytest.raises(SignscribeError, match=name):
        build_encoder(PictureFeatures(backbone=name))


@pytest.mark.parametrize("name", ["test_resnet", "test_efficientnet", "test_convnext", "test_vit"])
def test_a_frame_sees_its_neighbours_but_no_other_clip(name):
    encoder, pictures = correlated(name).eval(), noise(2, 9)
    with torch.no_grad():
        together = encoder.clips(pictures, torch.tensor([5, 9]))
        alone, longer = encoder(pictures[0, :5]), encoder(pictures[0])
        assert torch.allclose(together[1], encoder(pictures[1]), atol=1e-4)
    assert torch.allclose(together[0], alone[[0, 1, 2, 3, 4, 4, 4, 4, 4]], atol=1e-4)
    assert torch.allclose(alone[:2], longer[:2], atol=1e-4)
    assert not torch.allclose(alone[4], longer[4], atol=1e-4)


def test_frozen_stages_keep_their_weights_and_statistics():
    encoder = FrameEncoder("test_resnet", 32)
    encoder.freeze(2)
    before = {name: tensor.clone() for name, tensor in encoder.backbone.state_dict().items()}
    encoder.train()(noise(4)).sum().backward()
    torch.optim.SGD(encoder.parameters(), 0.1).step()
    after = encoder.backbone.state_dict()
    changed = {name.split(".")[0] for name in before if not torch.equal(before[name], after[name])}
    assert changed == {"layer2", "layer3", "layer4"}


def test_padding_stays_out_of_batch_norm_and_checkpointing_changes_no_gradient():
    def gradients(pictures, checkpoint):
        encoder = correlated().train()
        if checkpoint:
            encoder.checkpoint_gradients()
        encoder.clips(pictures, torch.tensor([3, 5]))[:, :5].square().mean().backward()
        return np.concatenate([parameter.grad.flatten() for parameter in encoder.parameters()])

    actual, expected = gradients(noise(2, 9), True), gradients(noise(2, 9)[:, :5], False)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-4, equal_nan=False)
