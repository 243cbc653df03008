import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.serialization.StringDeserializer;

/** Prints the key and value of each committed record: ReadTopic HOST:PORT TOPIC... */
public class ReadTopic {
    public static void main(String[] arguments) throws Exception {
        Map<String, Object> settings = Map.of(
            "bootstrap.servers", arguments[0],
            "group.id", arguments[1] + ".java",
            "isolation.level", "read_committed",
            "auto.offset.reset", "earliest");
        var text = new StringDeserializer();
        try (var consumer = new KafkaConsumer<>(settings, text, text)) {
            consumer.subscribe(List.of(arguments).subList(1, arguments.length));
            do {
                for (var record : consumer.poll(Duration.ofMillis(100))) {
                    System.out.write((record.key() + " " + record.value() + "\n").getBytes("UTF-8"));
                }
            } while (consumer.assignment().isEmpty()
                || consumer.endOffsets(consumer.assignment()).entrySet().stream()
                    .anyMatch(end -> consumer.position(end.getKey()) < end.getValue()));
        }
        System.out.flush();
    }
}
