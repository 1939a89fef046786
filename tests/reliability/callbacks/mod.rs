//! Delivering results. Every receiver is a listener of the test's own, on loopback.

mod recording;
mod targets;

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::Value;
use sha2::Sha256;

use crate::rig::*;
use crate::support::{Answer, Deployment, Listener};

fn calling(url: impl Into<String>) -> Value {
    with(bash("echo hi"), "callback_url", url.into())
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn retries_are_signed_logged_and_outlast_a_restart() {
    let key = b"a key of exactly thirty-two byte";
    let secret = format!("whsec_{}", BASE64_STANDARD.encode(key));
    let mut gavel = setup(Deployment::Single).set("CALLBACKS_SECRET", &secret).start().await;
    let answers = [Answer::Drop, Answer::Status(503), Answer::Status(204)];
    let receiver = Listener::answering(move |earlier, _| answers[earlier.min(2)].clone()).await;
    let token = gavel.submit(calling(receiver.url("/?key=hunter2"))).await;

    let line = gavel.server.wait_for_log("try 2 of 12 failed").await;
    assert!(line.contains(&token) && line.contains("503"), "{line}");
    gavel.restart_server().await;
    for request in receiver.wait_for(3).await {
        assert_eq!(request.header("webhook-id"), Some(token.as_str()));
        let timestamp = request.header("webhook-timestamp").unwrap();
        let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
        assert!(now - timestamp.parse::<u64>().unwrap() < 600);
        let mac = Hmac::<Sha256>::new_from_slice(key).unwrap();
        let mac = mac.chain_update(format!("{token}.{timestamp}.")).chain_update(&request.body);
        let signature = format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes()));
        assert_eq!(request.header("webhook-signature"), Some(signature.as_str()));
    }
    assert!(!gavel.server.log().contains("hunter2") && !gavel.server.log().contains(&secret));
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and a sandbox"]
async fn another_worker_delivers_what_a_dead_one_was_sending() {
    let mut gavel =
        with_short_lease(setup(Deployment::Split)).set("CALLBACKS_MAX_TRIES", "1").start().await;
    let silent_at_first =
        |earlier, _: &_| if earlier == 0 { Answer::Silence } else { Answer::Status(200) };
    let receiver = Listener::answering(silent_at_first).await;
    gavel.submit(calling(receiver.url("/"))).await;
    receiver.wait_for(1).await;
    gavel.workers[0].kill();
    gavel.add_worker();
    let requests = receiver.wait_for(2).await;
    assert_eq!(requests[0].body, requests[1].body);
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn a_silent_receiver_delays_no_run_and_no_other_receiver() {
    // Longer than any test waits, so nothing here can have waited for a time-out.
    let gavel = setup(Deployment::Single).set("CALLBACKS_TIMEOUT", "600").start().await;
    let (silent, other) =
        (Listener::answering(|_, _| Answer::Silence).await, Listener::start().await);
    for _ in 0..5 {
        submit_batch(&gavel, vec![calling(silent.url("/")); 20]).await;
    }
    assert_printed(&gavel.run(calling(silent.url("/"))).await, "hi\n");
    submit_batch(&gavel, vec![calling(other.url("/")); 20]).await;
    other.wait_for(20).await;
    assert_eq!(silent.wait_for(16).await.len(), 16);
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn a_submission_that_is_not_stored_is_still_called_back() {
    let gavel = setup(Deployment::Single).start().await;
    let receiver =
        Listener::answering(|earlier, _| Answer::Status(if earlier < 2 { 500 } else { 200 })).await;
    let token =
        tokens_in(&gavel.run(with(calling(receiver.url("/")), "store", false)).await).remove(0);
    assert_eq!(receiver.wait_for(3).await[2].json()["stdout"], "aGkK\n");
    assert_eq!(gavel.get(&format!("/submissions/{token}")).await.status, 404);
}
