"""One aiokafka member on the client's defaults. Its arguments are the brokers, the group and the topic."""

import asyncio
import signal
import sys

from aiokafka import AIOKafkaConsumer


async def main(brokers, group, topic):
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, asyncio.current_task().cancel)
    consumer = AIOKafkaConsumer(topic, bootstrap_servers=brokers.split(","), group_id=group, auto_offset_reset="earliest")
    try:
        await consumer.start()
        async for record in consumer:
            print("record", record.partition, record.offset, flush=True)
    finally:
        await consumer.stop()


asyncio.run(main(*sys.argv[1:]))
