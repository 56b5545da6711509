// One KafkaJS member on the client's defaults. Its arguments are the brokers, the group and the topic.
const { CompressionCodecs, CompressionTypes, Kafka } = require("kafkajs");

CompressionCodecs[CompressionTypes.Snappy] = require("kafkajs-snappy"); // which the tests' producer writes

async function main(brokers, groupId, topic) {
  const consumer = new Kafka({ brokers: brokers.split(",") }).consumer({ groupId });
  // KafkaJS restarts a consumer after some crashes, so the end of the process would not show them all.
  consumer.on(consumer.events.CRASH, ({ payload }) => console.log(`ended ${payload.error}`));
  process.once("SIGTERM", () => consumer.disconnect().finally(() => process.exit()));
  await consumer.connect();
  await consumer.subscribe({ topics: [topic], fromBeginning: true });
  await consumer.run({ eachMessage: async ({ partition, message }) => console.log(`record ${partition} ${message.offset}`) });
}

main(...process.argv.slice(2));
