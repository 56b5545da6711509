import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.sink.SinkConnector;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.sink.SinkTask;

/** A sink connector whose tasks print each record's partition and offset. */
public class ReportingSink extends SinkConnector {
    @Override public String version() { return "1"; }
    @Override public ConfigDef config() { return new ConfigDef(); }
    @Override public void start(Map<String, String> settings) { }
    @Override public void stop() { }
    @Override public Class<? extends Task> taskClass() { return ReportingTask.class; }
    @Override public List<Map<String, String>> taskConfigs(int tasks) { return Collections.nCopies(tasks, Map.of()); }

    public static class ReportingTask extends SinkTask {
        @Override public String version() { return "1"; }
        @Override public void start(Map<String, String> settings) { }

        @Override
        public void put(Collection<SinkRecord> records) {
            for (var record : records) System.out.println("record " + record.kafkaPartition() + " " + record.kafkaOffset());
        }

        /** The worker outlives a task that fails or is restarted, so this is where either shows. */
        @Override
        public void stop() {
            System.out.println("ended the worker stopped a task");
        }
    }
}
