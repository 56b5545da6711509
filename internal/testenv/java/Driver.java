import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import org.apache.kafka.clients.consumer.AcknowledgeType;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.utils.internals.Exit;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StoreQueryParameters;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.errors.InvalidStateStoreException;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.state.QueryableStoreTypes;
import org.apache.kafka.streams.state.Stores;
import org.apache.kafka.tools.StreamsResetter;
import org.apache.kafka.tools.consumer.group.ConsumerGroupCommand;
import org.apache.kafka.tools.consumer.group.ShareGroupCommand;
import org.apache.kafka.tools.streams.StreamsGroupCommand;

/**
 * Runs Kafka's own clients and tools for the tests, in one JVM. Each line of input is a call id, a command
 * and its arguments; each line of output is a call id, "ok" or "failed", and the result. All are in base64.
 */
public class Driver {
    static String brokers;
    static final PrintStream replies = System.out;
    static final Map<String, AutoCloseable> running = new ConcurrentHashMap<>();
    static final Duration POLL = Duration.ofMillis(100);
    static final CloseOptions LEAVE = CloseOptions.groupMembershipOperation(CloseOptions.GroupMembershipOperation.LEAVE_GROUP);

    public static void main(String[] args) throws Exception {
        brokers = args[0];
        Exit.setExitProcedure((code, message) -> { throw new IllegalStateException("exit " + code + ": " + message); });
        var input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            var words = Arrays.stream(line.split(" ", -1)).map(w -> new String(Base64.getDecoder().decode(w), StandardCharsets.UTF_8)).toList();
            new Thread(() -> {
                try {
                    reply(words.get(0), "ok", run(words.get(1), words.subList(2, words.size())));
                } catch (Throwable e) {
                    reply(words.get(0), "failed", e.toString());
                }
            }).start();
        }
        Runtime.getRuntime().halt(0);
    }

    static synchronized void reply(String... words) {
        replies.println(Arrays.stream(words).map(w -> Base64.getEncoder().encodeToString(w.getBytes(StandardCharsets.UTF_8))).collect(Collectors.joining(" ")));
    }

    static String run(String command, List<String> a) throws Exception {
        switch (command) {
            case "consume": return consume(a.get(0), a.get(1), a.get(2), a.get(3), Integer.parseInt(a.get(4)));
            case "tool": return tool(a.get(0), a.subList(1, a.size()));
            case "share": running.put(a.get(0), new ShareReader(a.get(0), a.get(1), a.get(2), a.subList(3, a.size()))); return "";
            case "delivered": return ((ShareReader) running.get(a.get(0))).delivered();
            case "count": running.put(a.get(0), new Counter(a.get(1), a.get(2), a.get(3))); return "";
            case "counted": return ((Counter) running.get(a.get(0))).counted();
            case "join": running.put(a.get(0), join(a.get(0), a.get(1), a.get(2), a.get(3))); return "";
            case "leave": running.remove(a.get(0)).close(); return "";
            default: throw new IllegalArgumentException(command);
        }
    }

    static Properties settings(String group) {
        var p = new Properties();
        p.put("bootstrap.servers", brokers);
        p.put("group.id", group);
        p.put("key.deserializer", StringDeserializer.class);
        p.put("value.deserializer", StringDeserializer.class);
        return p;
    }

    static Properties streamsSettings(String application, String protocol) throws IOException {
        var p = new Properties();
        p.put("bootstrap.servers", brokers);
        p.put("application.id", application);
        p.put("group.protocol", protocol);
        p.put("commit.interval.ms", "100");
        p.put("state.dir", Files.createTempDirectory("state").toString());
        return p;
    }

    /** Reads count records, commits them in the given way, and returns the first value read on each partition. */
    static String consume(String group, String topic, String protocol, String commit, int count) {
        var p = settings(group);
        p.put("group.protocol", protocol);
        p.put("enable.auto.commit", String.valueOf(commit.equals("auto")));
        p.put("auto.offset.reset", "none"); // a commit that is missing or judged truncated fails the test
        p.put("max.poll.records", "1");
        var first = new TreeMap<Integer, String>();
        try (var consumer = new KafkaConsumer<String, String>(p)) {
            consumer.subscribe(List.of(topic));
            for (long deadline = System.currentTimeMillis() + 60_000; count > 0; ) {
                if (System.currentTimeMillis() > deadline) throw new IllegalStateException(count + " records did not come");
                for (var record : consumer.poll(POLL)) {
                    first.putIfAbsent(record.partition(), record.value());
                    count--;
                }
            }
            if (commit.equals("sync")) consumer.commitSync();
            if (commit.equals("async")) {
                var done = new AtomicBoolean();
                consumer.pause(consumer.assignment());
                consumer.commitAsync((offsets, error) -> done.set(true));
                while (!done.get()) consumer.poll(POLL);
            }
        }
        return String.join("; ", first.values());
    }

    /** Starts a member of the given kind, which reads until it is closed. */
    static AutoCloseable join(String client, String group, String topic, String kind) throws Exception {
        if (kind.startsWith("streams-")) {
            var p = streamsSettings(group, kind.substring("streams-".length()));
            p.put("client.id", client);
            var builder = new StreamsBuilder();
            builder.stream(topic, Consumed.with(Serdes.String(), Serdes.String())).foreach((key, value) -> { });
            var streams = new KafkaStreams(builder.build(), p);
            streams.start();
            return () -> streams.close(LEAVE);
        }
        var p = settings(group);
        p.put("client.id", client);
        var stop = new AtomicBoolean();
        var thread = new Thread(() -> {
            if (kind.equals("share")) {
                try (var consumer = new KafkaShareConsumer<String, String>(p)) {
                    consumer.subscribe(List.of(topic));
                    while (!stop.get()) consumer.poll(POLL);
                }
                return;
            }
            p.put("group.protocol", kind);
            p.put("auto.commit.interval.ms", "100");
            try (var consumer = new KafkaConsumer<String, String>(p)) {
                consumer.subscribe(List.of(topic));
                while (!stop.get()) consumer.poll(POLL);
            }
        });
        thread.start();
        return () -> { stop.set(true); thread.join(); };
    }

    /** A share consumer that accepts each record but the held ones, whose locks it renews until it is closed. */
    static class ShareReader implements AutoCloseable {
        final Set<String> deliveries = Collections.synchronizedSet(new LinkedHashSet<>()); // a renewed record is polled again
        final AtomicBoolean stop = new AtomicBoolean();
        final FutureTask<Void> reading;

        ShareReader(String client, String group, String topic, List<String> held) {
            var p = settings(group);
            p.put("client.id", client);
            p.put("share.acknowledgement.mode", "explicit");
            reading = new FutureTask<>(() -> {
                try (var consumer = new KafkaShareConsumer<String, String>(p)) {
                    consumer.subscribe(List.of(topic));
                    while (!stop.get()) poll(consumer, held);
                }
                return null;
            });
            new Thread(reading).start();
        }

        /** Reports a record only once the broker has answered its acknowledgement. */
        void poll(KafkaShareConsumer<String, String> consumer, List<String> held) throws InterruptedException {
            var polled = new ArrayList<String>();
            for (var record : consumer.poll(POLL)) {
                var place = record.partition() + " " + record.offset();
                consumer.acknowledge(record, held.contains(place) ? AcknowledgeType.RENEW : AcknowledgeType.ACCEPT);
                polled.add(place + " " + record.deliveryCount().orElseThrow());
            }
            for (var failure : consumer.commitSync().values()) {
                if (failure.isPresent()) throw failure.get();
            }
            deliveries.addAll(polled);
            if (!held.isEmpty()) Thread.sleep(POLL.toMillis());
        }

        /** Returns a line of "PARTITION OFFSET COUNT" for each delivery, or throws what ended the consumer. */
        String delivered() throws Exception {
            if (reading.isDone()) reading.get();
            return String.join("\n", List.copyOf(deliveries));
        }

        public void close() throws Exception {
            stop.set(true);
            reading.get();
        }
    }

    /** A Streams application that sends a topic's records through a repartition topic, and counts them in a store. */
    static class Counter implements AutoCloseable {
        final KafkaStreams streams;

        Counter(String application, String topic, String protocol) throws IOException {
            var p = streamsSettings(application, protocol);
            p.put("repartition.purge.interval.ms", "3600000"); // so that what the repartition topic holds does not depend on timing
            var builder = new StreamsBuilder();
            builder.stream(topic, Consumed.with(Serdes.String(), Serdes.String()))
                .groupBy((key, value) -> value, Grouped.with("by-value", Serdes.String(), Serdes.String()))
                .count(Materialized.<String, Long>as(Stores.inMemoryKeyValueStore("counts")).withCachingDisabled());
            streams = new KafkaStreams(builder.build(), p);
            streams.start();
        }

        /** Returns the sum of the store's counts, or nothing while the store cannot be asked. */
        String counted() {
            if (streams.state() == KafkaStreams.State.ERROR) throw new IllegalStateException("the application has failed");
            if (streams.state() != KafkaStreams.State.RUNNING) return "";
            var counts = StoreQueryParameters.fromNameAndType("counts", QueryableStoreTypes.<String, Long>keyValueStore());
            try (var all = streams.store(counts).all()) {
                long sum = 0;
                while (all.hasNext()) sum += all.next().value;
                return String.valueOf(sum);
            } catch (InvalidStateStoreException e) {
                return "";
            }
        }

        public void close() {
            streams.close(LEAVE);
        }
    }

    static final Object console = new Object();

    /** Runs one of Kafka's scripts, and returns what it prints. */
    static String tool(String script, List<String> args) {
        var all = new ArrayList<>(args);
        if (all.stream().noneMatch(arg -> arg.startsWith("--bootstrap-server"))) all.addAll(List.of("--bootstrap-server", brokers));
        var words = all.toArray(String[]::new);
        synchronized (console) {
            var out = new ByteArrayOutputStream();
            System.setOut(new PrintStream(out, true, StandardCharsets.UTF_8));
            try {
                switch (script) {
                    case "kafka-consumer-groups" -> ConsumerGroupCommand.main(words);
                    case "kafka-share-groups" -> ShareGroupCommand.main(words);
                    case "kafka-streams-groups" -> StreamsGroupCommand.main(words);
                    case "kafka-streams-application-reset" -> StreamsResetter.main(words);
                    default -> throw new IllegalArgumentException(script);
                }
            } catch (IllegalStateException e) {
                if (!e.getMessage().startsWith("exit 0")) System.out.println("Error: " + e.getMessage());
            }
            return out.toString(StandardCharsets.UTF_8);
        }
    }
}
