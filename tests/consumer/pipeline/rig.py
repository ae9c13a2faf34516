"""A log fed to replicas of `run` on three partitions, and the faults that must not change what comes of it."""

import os
import random
import re
import signal
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

from confluent_kafka import ElectionType, KafkaException, Producer
from confluent_kafka.admin import AdminClient

from lineage_core.model.options import DAY, HOUR
from tests.consumer.pipeline.records import START, create_topic, record, send
from tests.consumer.pipeline.running import BRISK, COMMAND, Replica, wait_for
from tests.consumer.pipeline.stored import (
    ANNOTATIONS,
    ASIDE,
    counted_queries,
    graph_of_stream,
    outcomes,
    wait_for_commit,
)
from tests.consumer.pipeline.stream_log import PARTITIONS, POISON, is_query

_LONG_AGO = START - 5000 * DAY
_TIMESTAMP = re.compile(rb"\|Timestamp=(\d{13})\|")
_COUNTER_COMMITS = b"MERGE (o:LineageQueryOffset"


class Rig:
    """Each fault feeds a stretch of the log, strikes, and returns once the stream is moving again."""

    def __init__(
        self,
        environment,
        driver,
        log,
        *,
        stretch,
        seed=0,
        proxy=None,
        kafka=None,
        neo4j=None,
        counts_queries=False,
        transaction_seconds=60,
    ):
        """A leader that is frozen while it holds the lock keeps it for `transaction_seconds`."""
        timing = {"LINEAGE_MERGE_WAIT_SECONDS": "0.2", "LINEAGE_NEO4J_TRANSACTION_SECONDS": str(transaction_seconds)}
        self.environment = environment | BRISK | timing | ({"LINEAGE_NEO4J_URI": proxy.uri} if proxy else {})
        self.environment["LINEAGE_TRACK_QUERIES"] = str(counts_queries)
        self.counts_queries = counts_queries
        self.driver, self.proxy, self.kafka, self.neo4j = driver, proxy, kafka, neo4j
        self.brokers, self.topic = environment["LINEAGE_KAFKA_BROKERS"], environment["LINEAGE_KAFKA_TOPIC"]
        self._direct_uri = environment["LINEAGE_NEO4J_URI"]
        self.rng = random.Random(seed)
        self.sent = self.queries_sent = 0
        self._settled, self._fed, self._commands, self._producer = [], [], [], None
        self._folder = tempfile.TemporaryDirectory()
        self._unsent, self._stretch = list(log), stretch
        create_topic(self.brokers, self.topic, PARTITIONS)
        self.replicas = [Replica(self.environment)]

    def close(self):
        for replica in self.replicas:
            replica.close()
        for process in self._commands:
            process.kill()
            process.communicate()
        self._folder.cleanup()

    def finish(self):
        """Feed the rest, and give the graph and the outcomes."""
        self._send(self._unsent)
        self._reap(0)
        self._settle_with_queries()
        wait_for_commit(self.driver)
        return graph_of_stream(self.driver), outcomes(self.driver)

    def settle(self):
        self._wait(lambda: outcomes(self.driver).total() >= self.sent)
        assert outcomes(self.driver).total() == self.sent
        self._settled = self._fed

    def leader(self):
        def sole_leader():
            leaders = [replica for replica in self.replicas if replica.metric("leader")]
            return len(leaders) == 1 and leaders[0]

        return self._wait(sole_leader)

    def feed(self, skew=0):
        stretch, self._unsent = self._unsent[: self._stretch], self._unsent[self._stretch :]
        assert stretch, "the log is too short for so many faults"
        self._send(stretch, skew)
        self._fed = stretch
        return stretch

    def kill_at_random(self):
        leader = self.leader()
        self.feed()
        time.sleep(self.rng.uniform(0, 1.2))
        self._replace(leader)

    def kill_during_commit(self):
        self._settled_leader()
        self._replace(self._spring(lambda leader: leader.process.kill(), deliver=self.rng.random() < 0.5, answer=False))

    def cut_before_commit(self):
        self._settled_leader()
        self._spring(deliver=False, answer=False)

    def cut_after_commit(self):
        self._settled_leader()
        self._spring(deliver=True, answer=False)

    def kill_reader(self):
        self._kill_child("reading")

    def kill_counter(self):
        self._kill_child("counting")

    def kill_counter_during_commit(self):
        def kill():
            for pid in self._children("counting"):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)

        self._spring_on_counter(kill)

    def cut_counter_during_commit(self):
        self._spring_on_counter(None)

    def pause_children(self):
        """The reading and counting processes stand still with records in hand, and then go on."""
        pids = self._wait(lambda: self._children("reading")) + self._children("counting")
        for number in (signal.SIGSTOP, signal.SIGCONT):
            self.feed()
            time.sleep(self.rng.uniform(0, 0.4))
            for pid in pids:
                with suppress(ProcessLookupError):
                    os.kill(pid, number)

    def freeze_leader(self):
        """It freezes with a batch in hand, whose commit may or may not have gone through."""
        leader = self._leader_with_standby()
        self.feed()
        time.sleep(self.rng.uniform(0, 0.8))
        leader.process.send_signal(signal.SIGSTOP)
        self.feed()
        self.settle()
        leader.process.send_signal(signal.SIGCONT)

    def freeze_leader_holding_lock(self):
        self._leader_with_standby()
        self._spring(self._freeze_until_settled).process.send_signal(signal.SIGCONT)

    def restart_neo4j(self):
        self._restart(self.neo4j)

    def restart_kafka(self):
        self._restart(self.kafka)

    def deliver_twice(self):
        self._send_again(self.feed())

    def leave_one_partition_far_behind(self):
        self.settle()
        self._wait(lambda: all(map(_has_role, self.replicas)))  # one that is still starting handles no signal
        for replica in self.replicas:
            replica.stop()
            replica.close()
        queries = [record(f"SHOW TABLES LIKE '{number}'") for number in range(1000)] * 60
        send(self.brokers, self.topic, queries, partition=self._unsent[0][0])
        self.sent += len(queries)
        self.feed()
        self.replicas = [Replica(self.environment) for _ in self.replicas]

    def recreate_topic(self):
        """The shipper sends its last stretch again, and the new topic outgrows the old one's offsets or not."""
        stretch = self.feed()
        self._settle_with_queries()
        self._producer = None
        admin = AdminClient({"bootstrap.servers": self.brokers, "log_level": 0})
        admin.delete_topics([self.topic])[self.topic].result()
        time.sleep(self.rng.choice([0, 2]))

        def is_made():
            with suppress(KafkaException):
                create_topic(self.brokers, self.topic, PARTITIONS)
                return True

        wait_for(is_made)
        self._send_again(stretch)
        self.feed()

    def poison(self):
        self._send([(self.rng.randrange(PARTITIONS), value) for value in POISON])
        self.feed()

    def skew_clock(self):
        """A frontend's clock is ahead for a while. Kafka's timestamps are right."""
        self.feed(skew=self.rng.choice([HOUR // 12, 8 * HOUR, 365 * DAY, 18_000 * DAY]))

    def ingest_beside(self):
        """Records that the stream has applied already, and a log of long ago whose tables `prune` will delete."""
        name = f"{ASIDE}.t{self.sent}"
        old = [
            record(f"CREATE TABLE {name} AS SELECT a FROM {ASIDE}.s", _LONG_AGO),
            record(f"DROP TABLE {name}", _LONG_AGO + 5000),
        ]
        values = self.rng.choice([old, [value for _, value in self._settled] or old])
        path = Path(self._folder.name, f"{self.sent}.log")
        path.write_bytes(b"\n".join(values))
        self._start_beside("ingest", str(path))

    def prune_beside(self):
        self._start_beside("prune", "--older-than=4000d")

    def annotate_beside(self):
        path = Path(self._folder.name, f"{self.sent}.toml")
        path.write_text(ANNOTATIONS)
        self.leader()  # `annotate` refuses a database that holds no graph yet
        self._start_beside("annotate", str(path))

    def freeze_broker(self):
        """Its partitions get other leaders."""
        self.feed()
        with self.kafka.frozen(self.kafka.leader_of(self.topic, self.rng.randrange(PARTITIONS))):
            self.feed()

    def kill_broker(self):
        self.feed()
        with self.kafka.killed(self.kafka.leader_of(self.topic, self.rng.randrange(PARTITIONS))):
            self.feed()

    def restore_preferred_leaders(self):
        admin = AdminClient({"bootstrap.servers": self.brokers, "log_level": 0})
        election = admin.elect_leaders(ElectionType.PREFERRED, None)
        self.feed()
        with suppress(KafkaException):
            election.result()

    def _start_beside(self, *arguments):
        self._reap(1)
        environment = self.environment | {"LINEAGE_NEO4J_URI": self._direct_uri, "LINEAGE_TRACK_QUERIES": "false"}
        del environment["LINEAGE_NEO4J_TRANSACTION_SECONDS"]  # the short limit is for a leader that is frozen
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        self._commands.append(subprocess.Popen([*COMMAND, *arguments], env=environment, **pipes))
        self.feed()

    def _reap(self, leaving):
        while len(self._commands) > leaving:
            process = self._commands.pop(0)
            output = process.communicate(timeout=300)[0]
            assert process.returncode in (0, 1), output  # 1 is for a statement that it could not read

    def _settle_with_queries(self):
        self.settle()
        if self.counts_queries:
            self._wait(lambda: min(counted_queries(self.driver)) >= self.queries_sent)
            assert counted_queries(self.driver) == (self.queries_sent, self.queries_sent)

    def _send_again(self, stretch):
        """A query that a shipper sends twice may count twice, so none is while they are counted."""
        self._send([pair for pair in stretch if not (self.counts_queries and is_query(pair[1]))])

    def _send(self, stretch, skew=0):
        """A record is in Kafka before the next is sent to another partition, as the merge assumes of a live log."""
        errors, previous = [], None
        if self._producer is None:
            config = {"bootstrap.servers": self.brokers, "enable.idempotence": True, "log_level": 0, "linger.ms": 1}
            brisk = {"topic.metadata.refresh.interval.ms": 500, "request.timeout.ms": 3000, "socket.timeout.ms": 3000}
            self._producer = Producer(config | brisk | {"reconnect.backoff.max.ms": 500})
            self._producer.list_topics(self.topic, timeout=60)
        for partition, value in stretch:
            if partition != previous:
                assert self._producer.flush(120) == 0
            previous, ended = partition, 0
            if start := _TIMESTAMP.search(value):
                ended = int(start[1]) + 20
                value = value.replace(start[1], b"%d" % (int(start[1]) + skew), 1)
            options = {"timestamp": ended, "on_delivery": lambda error, _: error and errors.append(error)}
            self._producer.produce(self.topic, value, partition=partition, **options)
        assert self._producer.flush(120) == 0
        assert not errors, errors[0]
        self.sent += len(stretch)
        self.queries_sent += sum(is_query(value) for _, value in stretch)

    def _wait(self, condition):
        def holds():
            for replica in self.replicas:
                assert replica.process.poll() is None, replica.log
            return condition()

        return wait_for(holds, self._logs, interval=0.1)

    def _settled_leader(self):
        self.settle()
        leader = self.leader()
        self._wait(lambda: "Leading" in leader.log and leader.metric("lag_records") == 0)
        return leader

    def _leader_with_standby(self):
        if len(self.replicas) == 1:
            self.replicas.append(Replica(self.environment))
        self._reap(0)  # nor a frozen leader's lock
        self._wait(lambda: all(replica.metric("ready") and _has_role(replica) for replica in self.replicas))
        return self._settled_leader()

    def _spring(self, strike=lambda leader: None, **trap):
        """Strike the leader as it commits, and return it. A replica that has just joined may have taken the lead."""
        struck, is_fed = [], threading.Event()

        def before():
            is_fed.wait()
            struck.append(self.leader())
            strike(struck[0])

        sprung = self.proxy.at_next_commit(before=before, **trap)
        self.feed()
        is_fed.set()
        wait_for(sprung.is_set, self._logs)
        return struck[0]

    def _spring_on_counter(self, before):
        deliver = self.rng.random() < 0.5
        sprung = self.proxy.at_next_commit(before=before, deliver=deliver, answer=False, after=_COUNTER_COMMITS)
        self.feed()
        self._wait(sprung.is_set)

    def _children(self, name):
        """Return the ids of the replicas' processes of this name. One that is being replaced has none."""
        found = []
        for replica in self.replicas:
            with suppress(ValueError, OSError):
                found.append(replica.child(name))
        return found

    def _kill_child(self, name):
        pid = self.rng.choice(self._wait(lambda: self._children(name)))
        self.feed()
        time.sleep(self.rng.uniform(0, 0.6))
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)

    def _logs(self):
        return "\n".join(replica.log for replica in self.replicas)

    def _freeze_until_settled(self, leader):
        leader.process.send_signal(signal.SIGSTOP)
        self.settle()

    def _replace(self, replica):
        replica.close()
        self.replicas[self.replicas.index(replica)] = Replica(self.environment)

    def _restart(self, server):
        self._reap(0)  # a command does not wait out every outage
        self._settled_leader()
        self.feed()
        time.sleep(self.rng.uniform(0, 0.8))
        self.rng.choice([server.stop, server.kill])()
        self._wait(lambda: all(replica.get("/readyz")[0] == 503 for replica in self.replicas))
        assert all(replica.get("/healthz")[0] == 200 for replica in self.replicas)
        server.start()
        self._wait(lambda: all(replica.get("/readyz")[0] == 200 for replica in self.replicas))


def _has_role(replica):
    return "Leading" in replica.log or "Standing by" in replica.log
