import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Refuses new topics as managed services do. A topic's name says which kind of service it meets. */
public class ManagedPolicy implements CreateTopicPolicy {
    private static final Set<String> FEW =
        Set.of("cleanup.policy", "retention.ms", "max.message.bytes");

    @Override
    public void validate(RequestMetadata request) {
        String topic = request.topic();
        if (topic.startsWith("no-new-topics-")) {
            throw new PolicyViolationException("Topics are made by the platform team");
        }
        if (topic.startsWith("few-settings-") && !FEW.containsAll(request.configs().keySet())) {
            throw new PolicyViolationException("Request parameters do not satisfy the policy");
        }
        if (topic.startsWith("no-compaction-") && request.configs().containsValue("compact")) {
            throw new PolicyViolationException("This plan has no compacted topics");
        }
    }

    @Override
    public void configure(Map<String, ?> settings) {}

    @Override
    public void close() {}
}
