def test_records_are_sent_with_or_without_headers(cluster):
    cluster.send("xapi", [(b"a", b"1"), (b"b", None, [("origin", b"test")])])
    assert [tuple(record.headers) for record in cluster.records("xapi")] == [
        (),
        (("origin", b"test"),),
    ]
