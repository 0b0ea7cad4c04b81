"""The default network: convolutions over time under CTC, with side heads for timing and handedness."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from signscribe.core import points
from signscribe.networks.causal import CausalBlock, Convolution, delayed, recent_mean, with_future
from signscribe.networks.default import HANDEDNESS_WINDOW, LOCAL_KERNEL, POOL, DefaultSettings
from signscribe.networks.encoders import frame_encoder
from signscribe.networks.losses import Batch, Network, unnormalised_ctc

_PRIOR_RATE, _RAREST = 0.1, 0.1
"""How fast the timing head's label prior follows training, and its floor as a share of the mean."""
_DECISIVENESS = 20.0
"""Turns the mean evidence for one handedness into nearly all or nothing."""


def _head(width: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.LayerNorm(width), nn.Linear(width, outputs))


def _mirrored(landmarks: Tensor) -> Tensor:
    order = torch.as_tensor(points.MIRROR, device=landmarks.device)
    return landmarks[:, :, order] * landmarks.new_tensor([-1, 1, 1])


class DefaultNetwork(Network):
    """Three heads share local features that span about half a second.

    The main head reads seconds on either side and says which glosses were signed. CTC lets it speak at
    any moment of a sign, so it gives poor times; the timing head sees only the local features and is
    trained to label the whole sign.

    Training on mirrored clips would hide which hand leads, which is all that separates some signs. So
    the network learns the corpus's handedness only. It reads each clip both as it is and mirrored,
    and the handedness head says which reading to trust.
    """

    def __init__(self, settings: DefaultSettings, shape: tuple[int, ...], glosses: int) -> None:
        super().__init__()
        self.settings = settings
        width = settings.width
        landmarks = len(shape) == 2
        self.local = nn.Sequential(
            frame_encoder(shape, width, settings.place_noise),
            CausalBlock(width, LOCAL_KERNEL, settings.dropout),
        )
        # The local features are centred this many frames before the latest one.
        self._local_delay = LOCAL_KERNEL // 2 + landmarks * (POOL // 2)
        self.trunk = nn.Sequential(
            Convolution(width, width, settings.stride, settings.stride),
            *(
                CausalBlock(width, settings.kernel, settings.dropout, settings.later)
                for _ in range(settings.blocks)
            ),
        )
        self.head, self.timing_head = _head(width, glosses + 1), _head(width, glosses + 1)
        self.prior = nn.Buffer(torch.full((glosses + 1,), 1 / (glosses + 1)))
        self.handedness_head = _head(width, 1) if landmarks else None

    def _logits(self, local: Tensor) -> tuple[Tensor, Tensor]:
        centred = delayed(local, self.settings.lookahead - self._local_delay)
        return self.head(self.trunk(local)), self.timing_head(centred)

    def _read(self, local: Tensor) -> tuple[Tensor, Tensor]:
        main, timing = self._logits(local)
        return main.float().log_softmax(-1), timing.float().log_softmax(-1)

    def logits(self, inputs: Tensor) -> list[Tensor]:
        """Of the main and the timing head, for the clips as they are."""
        return list(self._logits(self.local(inputs)))

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, frames, ...) to log-probabilities for each step and timing scores for each frame."""
        if self.handedness_head is None:
            log_probs, timing = self._read(self.local(inputs))
        else:
            local = self.local(torch.cat([inputs, _mirrored(inputs)]))
            evidence, _ = recent_mean(*self._handedness(local), HANDEDNESS_WINDOW)
            future = self.settings.timing.future
            evidence = with_future(evidence, future)[:, future:]
            trust = (evidence * _DECISIVENESS + self.settings.handedness_prior).sigmoid()
            log_probs, timing = self._read(local)
            log_probs, timing = _blend(log_probs, trust[:, :: self.settings.stride]), _blend(timing, trust)
        return log_probs, self._against_prior(timing)

    def _handedness(self, local: Tensor) -> tuple[Tensor, Tensor]:
        """For clips and then their mirror images: each frame's evidence for the former, and its weight."""
        assert self.handedness_head is not None
        as_it_is, flipped = self.handedness_head(local).chunk(2)
        # A still pose is no evidence of handedness, however long it is held.
        activity = sum((local - delayed(local, 1)).square().mean(-1, keepdim=True).chunk(2), as_it_is * 0)
        return as_it_is - flipped, activity

    def handedness(self, clip: Tensor) -> float:
        """The log-odds that a whole clip has the corpus's handedness."""
        evidence, weight = self._handedness(self.local(torch.cat([clip[None], _mirrored(clip[None])])))
        mean = (evidence * weight).sum() / weight.sum().clamp(min=1e-6)
        return float(mean) * _DECISIVENESS + self.settings.handedness_prior

    def _against_prior(self, timing: Tensor) -> Tensor:
        """Plain CTC is content with one spike a gloss and blanks elsewhere. Dividing by how often each label
        is given lets a gloss take every frame in which it can be told apart, so that it covers the sign."""
        relative = self.prior * len(self.prior) + _RAREST
        return timing - self.settings.prior_weight * relative.log()

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        local = self.local(batch.inputs)
        log_probs, timing = self._read(local)
        self.prior.lerp_(timing.detach().exp().mean((0, 1)), _PRIOR_RATE)
        steps = (batch.frames + self.settings.stride - 1) // self.settings.stride
        covering = unnormalised_ctc(self._against_prior(timing), batch.frames, batch)
        found = {
            "ctc": unnormalised_ctc(log_probs, steps, batch),
            "timing": self.settings.timing_weight * covering,
        }
        if self.handedness_head is not None:
            few = -(-len(local) // 8)
            flipped = self.local(_mirrored(batch.inputs[:few]))
            margin = self.handedness_head(local[:few]) - self.handedness_head(flipped)
            found["handedness"] = functional.softplus(-margin.float()).mean()
        return found


def _blend(both: Tensor, trust: Tensor) -> Tensor:
    """Mix the log-probabilities of a clip, in the first half of the batch, with its mirror image's."""
    as_it_is, flipped = both.exp().chunk(2)
    return (as_it_is * trust + flipped * (1 - trust) + 1e-20).log()
