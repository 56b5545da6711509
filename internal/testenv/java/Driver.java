import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.time.Duration;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.utils.internals.Exit;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.tools.consumer.group.ConsumerGroupCommand;

/**
 * Runs Kafka's own clients and tool for the tests, in one JVM. Each line of input is a call id, a command
 * and its arguments; each line of output is a call id, "ok" or "failed", and the result. All are in base64.
 */
public class Driver {
    static String brokers;
    static final PrintStream replies = System.out;
    static final Map<String, AutoCloseable> running = new ConcurrentHashMap<>();
    static final Duration POLL = Duration.ofMillis(100);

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
            case "tool": return tool(a);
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
        var p = settings(group);
        p.put("client.id", client);
        if (kind.startsWith("streams-")) {
            p.remove("group.id");
            p.put("application.id", group);
            p.put("group.protocol", kind.substring("streams-".length()));
            p.put("commit.interval.ms", "100");
            p.put("state.dir", Files.createTempDirectory("state").toString());
            var builder = new StreamsBuilder();
            builder.stream(topic, Consumed.with(Serdes.String(), Serdes.String())).foreach((key, value) -> { });
            var streams = new KafkaStreams(builder.build(), p);
            streams.start();
            return () -> streams.close(org.apache.kafka.streams.CloseOptions.groupMembershipOperation(
                org.apache.kafka.streams.CloseOptions.GroupMembershipOperation.LEAVE_GROUP));
        }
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

    static final Object console = new Object();

    /** Runs kafka-consumer-groups.sh, and returns its standard output. */
    static String tool(List<String> args) {
        var all = new java.util.ArrayList<>(List.of("--bootstrap-server", brokers));
        all.addAll(args);
        synchronized (console) {
            var out = new ByteArrayOutputStream();
            System.setOut(new PrintStream(out, true, StandardCharsets.UTF_8));
            try {
                ConsumerGroupCommand.main(all.toArray(String[]::new));
            } catch (IllegalStateException e) {
                if (!e.getMessage().startsWith("exit 0")) System.out.println("Error: " + e.getMessage());
            }
            return out.toString(StandardCharsets.UTF_8);
        }
    }
}
