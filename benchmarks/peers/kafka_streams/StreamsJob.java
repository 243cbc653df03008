import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.ObjectWriter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.Repartitioned;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.StoreBuilder;
import org.apache.kafka.streams.state.Stores;

/**
 * The Quix job in Kafka Streams, exactly once: java StreamsJob BROKER PREFIX STATE_FOLDER
 *
 * <p>Its stores are RocksDB with the record cache on. It commits once a second and fills large
 * batches, which costs it less than its defaults do.
 */
public class StreamsJob {
    @JsonIgnoreProperties(ignoreUnknown = true)
    public record Event(String type, String learner_id, String training_id) {}

    /** To the key's training: count {@code next} after it, or list its best for a learner. */
    public record Request(String next, String learner_id) {}

    public record Entry(String id, long count) {}

    public record Top(List<Entry> entries) {}

    public record Message(String learner_id, List<Entry> trainings) {}

    static final int LENGTH = 5;
    static final ObjectMapper JSON = new ObjectMapper();
    static final Comparator<Entry> BEST_FIRST =
            Comparator.comparingLong(Entry::count).reversed().thenComparing(Entry::id);

    static class FollowLearner extends ContextualProcessor<String, Event, String, Request> {
        KeyValueStore<String, String> lastTrainings;

        @Override
        public void init(ProcessorContext<String, Request> context) {
            super.init(context);
            lastTrainings = context.getStateStore("last");
        }

        @Override
        public void process(Record<String, Event> record) {
            Event event = record.value();
            String last = lastTrainings.get(record.key());
            if (event.type().equals("training.completed")) {
                if (last != null) {
                    Request count = new Request(event.training_id(), null);
                    context().forward(record.withKey(last).withValue(count));
                }
                last = event.training_id();
                lastTrainings.put(record.key(), last);
            }
            Request ask = new Request(null, event.learner_id());
            context().forward(record.withKey(last == null ? "none" : last).withValue(ask));
        }
    }

    static class FollowTraining extends ContextualProcessor<String, Request, String, Message> {
        KeyValueStore<String, Long> counts;
        KeyValueStore<String, Top> tops;

        @Override
        public void init(ProcessorContext<String, Message> context) {
            super.init(context);
            counts = context.getStateStore("counts");
            tops = context.getStateStore("top");
        }

        @Override
        public void process(Record<String, Request> record) {
            Top stored = tops.get(record.key());
            List<Entry> top = stored == null ? List.of() : stored.entries();
            String learner = record.value().learner_id(), next = record.value().next();
            if (learner != null) {
                context().forward(record.withKey(learner).withValue(new Message(learner, top)));
                return;
            }
            String pair = record.key() + "/" + next;
            Long before = counts.get(pair);
            long count = before == null ? 1 : before + 1;
            counts.put(pair, count);
            if (top.size() < LENGTH || count >= top.get(LENGTH - 1).count()) {
                List<Entry> best = new ArrayList<>(top);
                best.removeIf(entry -> entry.id().equals(next));
                best.add(new Entry(next, count));
                best.sort(BEST_FIRST);
                tops.put(record.key(), new Top(best.subList(0, Math.min(LENGTH, best.size()))));
            }
        }
    }

    static <T> Serde<T> json(Class<T> type) {
        ObjectWriter writer = JSON.writerFor(type);
        ObjectReader reader = JSON.readerFor(type);
        return Serdes.serdeFrom(
                (topic, value) -> {
                    try {
                        return value == null ? null : writer.writeValueAsBytes(value);
                    } catch (IOException error) {
                        throw new UncheckedIOException(error);
                    }
                },
                (topic, bytes) -> {
                    try {
                        return bytes == null ? null : reader.<T>readValue(bytes);
                    } catch (IOException error) {
                        throw new UncheckedIOException(error);
                    }
                });
    }

    static <T> StoreBuilder<KeyValueStore<String, T>> store(String name, Serde<T> values) {
        var rocksdb = Stores.persistentKeyValueStore(name);
        return Stores.keyValueStoreBuilder(rocksdb, Serdes.String(), values).withCachingEnabled();
    }

    public static void main(String[] arguments) {
        String prefix = arguments[1];
        StreamsBuilder builder = new StreamsBuilder();
        builder.addStateStore(store("last", Serdes.String()));
        builder.addStateStore(store("counts", Serdes.Long()));
        builder.addStateStore(store("top", json(Top.class)));
        builder.stream(prefix + ".events", Consumed.with(Serdes.String(), json(Event.class)))
                .process(FollowLearner::new, "last")
                .repartition(Repartitioned.with(Serdes.String(), json(Request.class)))
                .process(FollowTraining::new, "counts", "top")
                .to(prefix + ".lists", Produced.with(Serdes.String(), json(Message.class)));

        Properties settings = new Properties();
        settings.put("bootstrap.servers", arguments[0]);
        settings.put("application.id", prefix);
        settings.put("state.dir", arguments[2]);
        settings.put("processing.guarantee", "exactly_once_v2");
        settings.put("commit.interval.ms", 1000);
        settings.put("statestore.cache.max.bytes", 100 << 20);
        settings.put("producer.batch.size", 256 << 10);
        KafkaStreams streams = new KafkaStreams(builder.build(), settings);
        streams.setStateListener(
                (now, before) -> {
                    if (now == KafkaStreams.State.ERROR) {
                        Runtime.getRuntime().halt(1);
                    }
                });
        streams.start();
    }
}
