import module java.base;

import com.google.protobuf.DescriptorProtos.FileDescriptorSet;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.DynamicMessage;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DecoderFactory;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * A consumer that decodes every record of a topic and compares one field. Its arguments are a broker, and a folder with
 * ID.avsc for each Avro schema and shop.pb for Protobuf. For each line "FORMAT TOPIC FIELD VALUE" it prints how many records match.
 */
class Decoder {
    static final int SCHEMA_ID_END = 5, MESSAGE_INDEX_END = 7;

    interface FieldReader {
        Object read(byte[] value) throws IOException;
    }

    final Map<Integer, GenericDatumReader<GenericRecord>> avroReaders = new HashMap<>();
    Path schemas;
    BinaryDecoder reused;

    void main(String[] args) throws Exception {
        schemas = Path.of(args[1]);
        Map<String, Object> settings = Map.of("bootstrap.servers", args[0], "max.poll.records", 100_000, "fetch.max.wait.ms", 10);
        try (var consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            for (String line; (line = IO.readln()) != null; ) {
                var words = line.split(" ");
                var field = words[0].equals("avro") ? avroField(words[2]) : protobufField(words[2]);
                IO.println(count(consumer, words[1], field, words[3]));
            }
        }
    }

    int count(KafkaConsumer<byte[], byte[]> consumer, String topic, FieldReader field, String wanted) throws IOException {
        var partitions = consumer.partitionsFor(topic).stream().map(p -> new TopicPartition(topic, p.partition())).toList();
        consumer.assign(partitions);
        consumer.seekToBeginning(partitions);
        long left = consumer.endOffsets(partitions).values().stream().mapToLong(end -> end).sum();
        int matches = 0;
        while (left > 0) {
            for (var record : consumer.poll(Duration.ofSeconds(1))) {
                left--;
                if (wanted.equals(String.valueOf(field.read(record.value())))) {
                    matches++;
                }
            }
        }
        return matches;
    }

    FieldReader avroField(String name) {
        return value -> {
            int id = ByteBuffer.wrap(value).getInt(1);
            if (!avroReaders.containsKey(id)) {
                var parser = new Schema.Parser().setValidateDefaults(false);
                avroReaders.put(id, new GenericDatumReader<>(parser.parse(schemas.resolve(id + ".avsc").toFile())));
            }
            reused = DecoderFactory.get().binaryDecoder(value, SCHEMA_ID_END, value.length - SCHEMA_ID_END, reused);
            var record = avroReaders.get(id).read(null, reused);
            return record.hasField(name) ? record.get(name) : null;
        };
    }

    FieldReader protobufField(String name) throws Exception {
        var file = FileDescriptorSet.parseFrom(Files.readAllBytes(schemas.resolve("shop.pb"))).getFile(0);
        Descriptor order = FileDescriptor.buildFrom(file, new FileDescriptor[0], true).findMessageTypeByName("Order");
        var field = order.findFieldByName(name);
        var parser = DynamicMessage.getDefaultInstance(order).getParserForType();
        return value -> parser.parseFrom(value, MESSAGE_INDEX_END, value.length - MESSAGE_INDEX_END).getField(field);
    }
}
