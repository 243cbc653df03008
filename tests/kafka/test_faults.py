from benchmarks import faults


def test_every_kind_of_fault_loses_nothing_and_sends_nothing_twice(own_broker, tmp_path):
    result = faults.run(own_broker, tmp_path, len(faults.WEIGHTS), learners=900, seed=1, rate=300)

    assert set(result["faults"]) == set(faults.WEIGHTS)
    assert result["messages"] > 2 * 900
    assert result["journal_records_compacted"] > 0
    assert result["broken"] == dict.fromkeys(result["broken"], 0)
