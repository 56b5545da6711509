import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.sink.SinkConnector;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.sink.SinkTask;

/**
 * A sink connector whose tasks print each record's partition and offset.
 * One whose name ends in "-with-own-offsets" goes on from what it has printed, as one does that stores offsets with its data.
 */
public class ReportingSink extends SinkConnector {
    Map<String, String> settings;

    @Override public String version() { return "1"; }
    @Override public ConfigDef config() { return new ConfigDef(); }
    @Override public void start(Map<String, String> settings) { this.settings = settings; }
    @Override public void stop() { }
    @Override public Class<? extends Task> taskClass() { return ReportingTask.class; }
    @Override public List<Map<String, String>> taskConfigs(int tasks) { return Collections.nCopies(tasks, settings); }

    public static class ReportingTask extends SinkTask {
        final Map<TopicPartition, Long> next = new HashMap<>();
        boolean ownOffsets;

        @Override public String version() { return "1"; }
        @Override public void start(Map<String, String> settings) { ownOffsets = settings.get("name").endsWith("-with-own-offsets"); }

        @Override
        public void open(Collection<TopicPartition> partitions) {
            for (var partition : partitions) {
                if (ownOffsets && next.containsKey(partition)) context.offset(partition, next.get(partition));
            }
        }

        @Override
        public void put(Collection<SinkRecord> records) {
            for (var record : records) {
                System.out.println("record " + record.kafkaPartition() + " " + record.kafkaOffset());
                next.put(new TopicPartition(record.topic(), record.kafkaPartition()), record.kafkaOffset() + 1);
            }
        }

        /** The worker outlives a task that fails or is restarted, so this is where either shows. */
        @Override
        public void stop() {
            System.out.println("ended the worker stopped a task");
        }
    }
}
