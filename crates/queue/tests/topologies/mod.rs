//! Servers that lose their role, their keys or their room. Sentinel is tested end to end.

use crate::servers::{Cluster, Server, eventually};
use crate::*;

const KEY: &str = "{ours}";

/// Pushes as the sweep would, until a job gets from one end to the other. Then an event must too.
async fn assert_connected(near: &Queue, far: &Queue, order: u32) {
    let job = [ticket("a", C, order.into())];
    eventually("a job to pass", async || {
        near.push(&job).await;
        pop_all(far, ALL).await.contains(&order)
    })
    .await;
    let mut cancellations = far.cancellations();
    near.announce(Event::Cancelled(job[0].token)).await;
    assert_eq!(timeout(SOON, cancellations.recv()).await, Ok(Ok(job[0].token)));
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn the_queue_follows_its_keys_through_a_resharding_and_a_failover() {
    let mut cluster = Cluster::start(1).await;
    let source = cluster.owner_of(KEY);
    let target = (source + 1) % 3;
    // The only node that the URL names is the one that will die.
    let url = cluster.nodes[target].url();
    let (near, far) = (connect_to(&url, "ours").await, connect_to(&url, "ours").await);
    assert_eq!(near.addresses()[1].1, cluster.nodes[source].port);
    near.push(&[ticket("a", C, 1)]).await;

    let [from, to, spare] = [source, target, 3].map(|index| &cluster.nodes[index]);
    let [from_id, to_id] = [from, to].map(|node| node.text("CLUSTER MYID"));
    let slot: u16 = from.ask(&format!("CLUSTER KEYSLOT {KEY}")).unwrap();
    to.run(&format!("CLUSTER SETSLOT {slot} IMPORTING {from_id}"));
    from.run(&format!("CLUSTER SETSLOT {slot} MIGRATING {to_id}"));
    for key in from.ask::<Vec<String>>(&format!("CLUSTER GETKEYSINSLOT {slot} 100")).unwrap() {
        from.run(&format!("MIGRATE 127.0.0.1 {} {key} 0 5000", to.port));
        assert_eq!(pop(&far, ALL).await, None, "no script may run on a part of the keys");
    }
    for node in [to, from] {
        node.run(&format!("CLUSTER SETSLOT {slot} NODE {to_id}"));
    }
    eventually("the job that was moved", async || pop(&far, ALL).await == Some(1)).await;
    assert_connected(&near, &far, 2).await;

    spare.run(&format!("CLUSTER REPLICATE {to_id}"));
    eventually("the replica", async || {
        spare.text("INFO replication").contains("master_link_status:up")
            && cluster.nodes.iter().all(|node| node.text("CLUSTER NODES").contains("slave"))
    })
    .await;
    drop(cluster.nodes.remove(target));
    assert_connected(&near, &far, 3).await;
    assert_eq!(cluster.owner_of(KEY), 2, "the replica has taken over");
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_replica_fails_the_probe_and_is_passed_over_for_a_later_host() {
    let (first, second) = (Server::start("").await, Server::start("").await);
    let alone = connect_to(&first.url(), "ours").await;
    let listed = connect_to(&format!("{},127.0.0.1:{}", first.url(), second.port), "ours").await;
    alone.probe().await.unwrap();

    first.run(&format!("REPLICAOF 127.0.0.1 {}", second.port));
    for queue in [&alone, &connect_to(&first.url(), "ours").await] {
        let error = queue.probe().await.unwrap_err();
        assert_eq!(error.to_string(), "Redis is unavailable: it is a read-only replica");
    }
    assert_connected(&listed, &connect_to(&second.url(), "ours").await, 1).await;
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_full_server_fails_the_probe_but_still_hands_out_its_jobs() {
    let server = Server::start("").await;
    let early = connect_to(&server.url(), "ours").await;
    early.push(&[ticket("a", C, 1), ticket("a", C, 2)]).await;
    server.run("CONFIG SET maxmemory 1");
    let late = connect_to(&server.url(), "ours").await;
    for (queue, order) in [(&early, 1), (&late, 2)] {
        let error = queue.probe().await.unwrap_err();
        assert_eq!(error.to_string(), "Redis is unavailable: it has reached its maxmemory");
        assert_eq!(pop(queue, ALL).await, Some(order));
    }
    server.run("CONFIG SET maxmemory 0");
    early.probe().await.unwrap();
    let c = [InstalledLanguage::new(C, None)];
    let push_later = async {
        sleep(Duration::from_millis(50)).await;
        early.push(&[ticket("a", C, 3)]).await;
    };
    let (popped, ()) = tokio::join!(timeout(SOON * 10, late.pop(with(&c), pending())), push_later);
    assert!(popped.is_ok(), "a worker that came while it was full is never woken");
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn the_manuals_user_is_enough_and_fails_the_probe_without_any_one_right() {
    let manual = include_str!("../../../../docs/services.md");
    let grant = manual.lines().find(|line| line.starts_with("ACL SETUSER")).unwrap();
    let server = Server::start("").await;
    let url = server.url().replace("//", "//gavel:PASSWORD@");
    server.run(grant);
    let (near, far) = (connect_to(&url, "ours").await, connect_to(&url, "ours").await);
    assert_connected(&near, &far, 1).await;
    assert!(near.take_turn_to_sweep(SOON).await);

    server.run("ACL SETUSER gavel -@scripting");
    assert!(near.probe().await.is_err());
    assert!(matches!(Queue::redis(&url, None).await, Err(Error::Refused(_))));
    for right in ["script", "@sortedset", "@set", "@stream", "publish", "subscribe"] {
        server.run(&format!("{grant} -{right}"));
        let probed = async { Queue::redis(&url, Some("ours".to_owned())).await?.probe().await };
        assert!(probed.await.is_err(), "{right}");
    }
}

#[tokio::test]
#[ignore = "needs Redis: run under scripts/with-services"]
async fn a_queue_waits_for_its_namespace_and_follows_it() {
    let queue = Queue::redis(&redis_url(), None).await.unwrap();
    assert!(queue.probe().await.is_err());
    for order in [1, 2] {
        let namespace = Token::random().to_string();
        queue.set_namespace(namespace.clone());
        assert_connected(&connect(&namespace).await, &queue, order).await;
    }
}
