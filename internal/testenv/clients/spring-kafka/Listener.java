import java.util.Map;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.springframework.kafka.core.DefaultKafkaConsumerFactory;
import org.springframework.kafka.event.ConsumerStoppedEvent;
import org.springframework.kafka.listener.ConcurrentMessageListenerContainer;
import org.springframework.kafka.listener.ContainerProperties;
import org.springframework.kafka.listener.MessageListener;

/** A listener container on Spring's defaults. Its arguments are the brokers, the group, the topic and the number of members. */
public class Listener {
    public static void main(String[] args) {
        Map<String, Object> settings = Map.of("bootstrap.servers", args[0], "group.id", args[1], "auto.offset.reset", "earliest");
        var factory = new DefaultKafkaConsumerFactory<>(settings, StringDeserializer::new, StringDeserializer::new);
        MessageListener<String, String> listener = record -> System.out.println("record " + record.partition() + " " + record.offset());
        var properties = new ContainerProperties(args[2]);
        properties.setMessageListener(listener);

        var container = new ConcurrentMessageListenerContainer<>(factory, properties);
        container.setConcurrency(Integer.parseInt(args[3]));
        container.setApplicationEventPublisher(event -> {
            if (event instanceof ConsumerStoppedEvent stopped) System.out.println("ended Spring stopped it: " + stopped.getReason());
        });
        Runtime.getRuntime().addShutdownHook(new Thread(container::stop));
        container.start();
    }
}
