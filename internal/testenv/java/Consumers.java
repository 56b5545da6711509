import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.RangeAssignor;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RebalanceInProgressException;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.Record;

/**
 * Runs the members of consumer groups as threads, on the client's default timings. An instance is the members of one group.
 *
 * <p>A line of input has tabs between its words: "start ID CLIENT BROKERS GROUP TOPIC MEMBERS [PARTITION:BAD_OFFSET]...",
 * "unblock ID" or "stop ID". A line of output is "ID record PARTITION OFFSET", "ID ended REASON" or "ID stopped".
 */
public class Consumers {
    static final Duration POLL = Duration.ofMillis(100);
    static final long RETRY_PAUSE_MS = 100;

    final String id, client, brokers, group, topic;
    final int members;
    final Map<Integer, Long> badOffsets = new HashMap<>();
    final List<Thread> threads = new ArrayList<>();
    final CountDownLatch unblocked = new CountDownLatch(1);
    final CountDownLatch stopping = new CountDownLatch(1);

    public static void main(String[] args) throws Exception {
        var running = new HashMap<String, Consumers>();
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        try {
            for (String line; (line = input.readLine()) != null; ) {
                var words = List.of(line.split("\t"));
                var id = words.get(1);
                switch (words.get(0)) {
                    case "start" -> running.computeIfAbsent(id, absent -> new Consumers(words)).start();
                    case "unblock" -> { if (running.containsKey(id)) running.get(id).unblocked.countDown(); }
                    case "stop" -> new Thread(running.remove(id)::stop).start();
                    default -> throw new IllegalArgumentException(line);
                }
            }
        } catch (Throwable e) {
            e.printStackTrace();
        }
        Runtime.getRuntime().halt(0);
    }

    Consumers(List<String> words) {
        id = words.get(1);
        client = words.get(2);
        brokers = words.get(3);
        group = words.get(4);
        topic = words.get(5);
        members = Integer.parseInt(words.get(6));
        for (var pair : words.subList(7, words.size())) {
            var parts = pair.split(":");
            badOffsets.put(Integer.valueOf(parts[0]), Long.valueOf(parts[1]));
        }
    }

    void start() {
        for (int i = 0; i < members; i++) {
            int member = i;
            var thread = new Thread(() -> {
                try {
                    if (client.startsWith("streams")) runStreams();
                    else runConsumer(member);
                } catch (Throwable e) {
                    reportEnd(e);
                }
            });
            threads.add(thread);
            thread.start();
        }
    }

    void stop() {
        stopping.countDown();
        unblocked.countDown();
        try {
            for (var thread : threads) thread.join();
        } catch (InterruptedException e) {
            reportEnd(e);
        }
        System.out.println(id + " stopped");
    }

    boolean running() {
        return stopping.getCount() > 0;
    }

    void report(int partition, long offset) {
        System.out.println(id + " record " + partition + " " + offset);
    }

    void reportEnd(Throwable e) {
        var why = e.getCause() == null ? e.toString() : e + ", caused by " + e.getCause();
        for (var frame : Arrays.stream(e.getStackTrace()).limit(8).toList()) why += " at " + frame;
        System.out.println(id + " ended " + why.replace('\n', ' '));
    }

    boolean isBad(ConsumerRecord<?, ?> record) {
        return unblocked.getCount() > 0 && badOffsets.getOrDefault(record.partition(), -1L) == record.offset();
    }

    void runConsumer(int member) throws InterruptedException {
        try (var consumer = new KafkaConsumer<>(settings(member), new StringDeserializer(), new StringDeserializer())) {
            if (client.equals("java-kip848-sync")) {
                consumer.subscribe(List.of(topic), new IdleListener());
            } else {
                consumer.subscribe(List.of(topic));
            }
            switch (client) {
                case "java-sync", "java-kip848-sync" -> commitEachPoll(consumer);
                case "java-hung" -> commitEachRecord(consumer);
                default -> commitAutomatically(consumer);
            }
        }
    }

    /**
     * With no listener, a fenced KIP-848 consumer drops its assignment on its background thread, which races with poll.
     * With one, that waits for the application's thread. The manual asks busy consumers to have one.
     */
    static class IdleListener implements ConsumerRebalanceListener {
        public void onPartitionsRevoked(Collection<TopicPartition> partitions) { }

        public void onPartitionsAssigned(Collection<TopicPartition> partitions) { }
    }

    Properties settings(int member) {
        var p = new Properties();
        p.put("bootstrap.servers", brokers);
        p.put("group.id", group);
        p.put("auto.offset.reset", "earliest");
        p.put("group.protocol", client.startsWith("java-kip848") ? "consumer" : "classic");
        switch (client) {
            case "java-eager" -> p.put("partition.assignment.strategy", RangeAssignor.class.getName());
            case "java-cooperative" -> p.put("partition.assignment.strategy", CooperativeStickyAssignor.class.getName());
            case "java-static" -> p.put("group.instance.id", "instance-" + member);
            case "java-sync", "java-kip848-sync", "java-hung" -> p.put("enable.auto.commit", "false");
            default -> { }
        }
        return p;
    }

    void commitAutomatically(KafkaConsumer<String, String> consumer) {
        while (running()) {
            for (var record : consumer.poll(POLL)) report(record.partition(), record.offset());
        }
    }

    /** Commits after every poll, empty or not. A bad record holds up its own partition, and is reported only on the first try. */
    void commitEachPoll(KafkaConsumer<String, String> consumer) throws InterruptedException {
        var retrying = new HashSet<TopicPartition>();
        while (running()) {
            var records = consumer.poll(POLL);
            boolean failed = false;
            for (var partition : records.partitions()) {
                for (var record : records.records(partition)) {
                    if (isBad(record)) {
                        if (retrying.add(partition)) report(record.partition(), record.offset());
                        consumer.seek(partition, record.offset());
                        failed = true;
                        break;
                    }
                    retrying.remove(partition);
                    report(record.partition(), record.offset());
                }
            }
            tryCommit(consumer::commitSync);
            if (failed) Thread.sleep(RETRY_PAUSE_MS);
        }
    }

    /** Commits after each record. A bad record hangs the thread until it is unblocked, while the client goes on sending heartbeats. */
    void commitEachRecord(KafkaConsumer<String, String> consumer) throws InterruptedException {
        while (running()) {
            for (var record : consumer.poll(POLL)) {
                boolean hangs = isBad(record);
                report(record.partition(), record.offset());
                if (hangs) {
                    unblocked.await();
                    break;
                }
                var next = Map.of(new TopicPartition(topic, record.partition()), new OffsetAndMetadata(record.offset() + 1));
                tryCommit(() -> consumer.commitSync(next));
            }
        }
    }

    static void tryCommit(Runnable commit) {
        try {
            commit.run();
        } catch (CommitFailedException | RebalanceInProgressException e) {
            // The next poll joins the group again.
        }
    }

    void runStreams() throws Exception {
        var p = new Properties();
        p.put("bootstrap.servers", brokers);
        p.put("application.id", group);
        p.put("group.protocol", "classic");
        p.put("state.dir", Files.createTempDirectory("state").toString());
        if (client.equals("streams-eos")) p.put("processing.guarantee", "exactly_once_v2");
        else p.put("commit.interval.ms", "1000"); // the default is 30 s
        var builder = new StreamsBuilder();
        builder.stream(topic, Consumed.with(Serdes.String(), Serdes.String())).process(Reporter::new);
        try (var streams = new KafkaStreams(builder.build(), p)) {
            streams.setUncaughtExceptionHandler(e -> {
                reportEnd(e);
                return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
            });
            streams.setStateListener((state, before) -> {
                if (running() && !state.isRunningOrRebalancing()) reportEnd(new IllegalStateException("Streams is " + state));
            });
            streams.start();
            stopping.await();
        }
    }

    class Reporter extends ContextualProcessor<String, String, Void, Void> {
        @Override
        public void process(Record<String, String> record) {
            var source = context().recordMetadata().orElseThrow();
            report(source.partition(), source.offset());
        }
    }
}
