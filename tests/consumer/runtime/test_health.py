from consumer.runtime.health import Health


def test_an_outage_is_unready_but_only_a_stuck_loop_is_unhealthy():
    now = 0
    health = Health("kafka", clock=lambda: now)
    assert health.why_unready() == "kafka: not tried yet"
    health.up("kafka")
    assert health.why_unready() is None
    health.down("kafka", "gone")
    assert (health.why_unready(), health.why_unhealthy()) == ("kafka: gone", None)
    health.up("kafka")
    now = 60
    assert "held up" in health.why_unready()
    assert health.why_unhealthy() is None
    now = 700
    assert "held up" in health.why_unhealthy()
    health.beat()
    assert (health.why_unready(), health.why_unhealthy()) == (None, None)
