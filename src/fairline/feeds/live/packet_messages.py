"""Messages of packets, which share a feed with ticks and are told from them by their topic."""

from collections.abc import Sequence

from fairline.errors import FairlineError
from fairline.feeds.live.decoder import combined
from fairline.feeds.live.messages import Message
from fairline.feeds.live.tick_messages import TickParser, UnreadableError, advice_for_feeds, check_size, json_elements
from fairline.feeds.packets.cells import object_cells
from fairline.feeds.packets.parser import BAD_PACKET, packet_ticks, parse_packets
from fairline.feeds.parsing.dialect import Dialect
from fairline.feeds.rejects import reject_frame, rejected
from fairline.ticks import Batch

PACKETS = "packets"  # as a level of a topic


def holds_packets(message: Message) -> bool:
    return PACKETS in message.topic and PACKETS in message.topic.split("/")


class TickAndPacketParser(TickParser):
    def parse(self, messages: Sequence[Message]) -> Batch:
        ticks = super().parse([message for message in messages if not holds_packets(message)])
        packets = [self._packets(message) for message in messages if holds_packets(message)]
        return combined([ticks, *packets]) if packets else ticks

    def _packets(self, message: Message) -> Batch:
        try:
            check_size(message.body)
            elements = list(enumerate(json_elements(message), 1))
            cells = object_cells((element for element in elements if isinstance(element[1], dict)), {})
            packets, faults = parse_packets(
                cells, Dialect(self.options), None if message.retained else message.received
            )
        except UnreadableError as error:
            return rejected(message.reject(*error.args))
        except FairlineError as error:
            return rejected(message.reject("ambiguous", advice_for_feeds(error)))
        faults += [(position, "it is not an object") for position, element in elements if not isinstance(element, dict)]
        rejects = reject_frame(message.reject(BAD_PACKET, fault, position) for position, fault in sorted(faults))
        return Batch(ticks=packet_ticks(packets, message.received), rejects=rejects)
