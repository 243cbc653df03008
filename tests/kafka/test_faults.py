from collections import Counter

from benchmarks import faults
from benchmarks.kafka.audit import notified_twice
from benchmarks.kafka.three_brokers import ThreeBrokers, short_expiry
from tests.sample_events import completed, day
from trainrec_state.facts.fact import to_micros

# All but those that take a minute: `expire_offsets` and `restart_brokers`.
PLAN = ["break_refresh", "join_or_leave", "kill", "freeze_broker", "deny", "pause", "fill_disk"]
PLAN += ["kill_broker", "wipe", "kill_all"]


def test_faults_lose_nothing_and_notify_nobody_twice(kafka_jars, tmp_path):
    with ThreeBrokers(tmp_path / "kafka", short_expiry(60)) as brokers:
        quick = {"journal_lag_seconds": 45, "session_timeout_seconds": 6}
        result = faults.run(brokers, tmp_path, PLAN, learners=300, rate=100, **quick)

    assert result["notifications"] > 2 * 300 and result["nudges"] > 100
    assert result["journal_records_compacted"] > 0
    assert result["broken"] == dict.fromkeys(result["broken"], 0)


def test_the_audit_sees_a_second_notification_of_one_event():
    one, other = completed("L1", "a", 1), completed("L1", "b", 1)
    notified = Counter({("next-trainings", "L1", to_micros(day(1)), ""): 2})
    assert notified_twice(notified, [one, one]).total() == 1
    assert notified_twice(notified, [one, other]).total() == 0
