"""A recogniser whose network runs in torch: during training, and on a GPU."""

from torch.nn import Module

from signscribe.core.types import Vocabulary
from signscribe.decoding.reading import Decoder
from signscribe.features.cache import Extractor
from signscribe.features.kinds import FeatureKind
from signscribe.networks import NetworkSettings
from signscribe.networks.devices import runner
from signscribe.networks.lshan import DECODER_OUTPUTS, LshanSettings
from signscribe.networks.lshan.network import DecoderStep
from signscribe.recognizer.attention import AttentionRecognizer
from signscribe.recognizer.ctc import CtcRecognizer
from signscribe.recognizer.model import Recognizer


def in_torch(
    kind: FeatureKind,
    extractor: Extractor,
    settings: NetworkSettings,
    vocabulary: Vocabulary,
    network: Module,
    decoder: Decoder,
) -> Recognizer:
    shared = kind, extractor, settings.timing, vocabulary, runner(network, settings.outputs)
    if isinstance(settings, LshanSettings):
        return AttentionRecognizer(*shared, settings, runner(DecoderStep(network), DECODER_OUTPUTS))  # type: ignore[arg-type]
    return CtcRecognizer(*shared, decoder)
