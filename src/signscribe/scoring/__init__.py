"""Word error rate: the edit alignment, and the protocols that rewrite glosses before it."""

from signscribe.scoring.alignment import Errors, Pair, align
from signscribe.scoring.protocols import PROTOCOLS, Protocol, protocol_named

__all__ = ["PROTOCOLS", "Errors", "Pair", "Protocol", "align", "protocol_named"]
