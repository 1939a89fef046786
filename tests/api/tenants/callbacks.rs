//! Each tenant's own secret, and what a receiver may ask for. Every receiver is on loopback.

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;

use super::{new_tenant, operator, setup};
use crate::support::{Answer, Client, Deployment, Listener, Message, with_field};

const CONFIGURED: &str = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";

fn calling(receiver: &Listener) -> Value {
    with_field(crate::bash("echo"), "callback_url", receiver.url("/"))
}

fn signature(secret: &str, request: &Message) -> String {
    let key = BASE64_STANDARD.decode(secret.strip_prefix("whsec_").unwrap()).unwrap();
    let [id, timestamp] = ["webhook-id", "webhook-timestamp"].map(|it| request.header(it).unwrap());
    let mac =
        Hmac::<Sha256>::new_from_slice(&key).unwrap().chain_update(format!("{id}.{timestamp}."));
    format!(
        "v1,{}",
        BASE64_STANDARD.encode(mac.chain_update(&request.body).finalize().into_bytes())
    )
}

async fn assert_signed_with(client: &Client, secrets: &[&str]) {
    let receiver = Listener::start().await;
    client.submit(calling(&receiver)).await;
    let request = &receiver.wait_for(1).await[0];
    let expected = Vec::from_iter(secrets.iter().map(|secret| signature(secret, request)));
    assert_eq!(request.header("webhook-signature").unwrap(), expected.join(" "));
}

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn a_tenant_signs_with_its_own_secrets_and_a_receiver_is_heeded() {
    let mut gavel = setup(Deployment::Single).set("CALLBACKS_SECRET", CONFIGURED).start().await;
    let (tenant, operator) = (new_tenant(&gavel, "a", json!({})).await, operator(&gavel));
    let gone = Listener::answering(|_, _| Answer::Status(410)).await;
    let refusal = tenant.post("/submissions", &calling(&gone)).await.expect(422);
    assert!(refusal["callback_url"][0].as_str().unwrap().contains("allow_private_callbacks"));

    let secret = |reply: Value| reply["callback_secret"].as_str().unwrap().to_owned();
    let allowed = operator.put("/tenants/a", &json!({ "allow_private_callbacks": true })).await;
    let first = secret(allowed.expect(200));
    assert_signed_with(&tenant, &[&first]).await;
    assert_signed_with(&operator, &[CONFIGURED]).await;
    let rotate = async |path: &str| secret(operator.post(path, &json!({})).await.expect(200));
    let second = rotate("/tenants/a/callback_secret").await;
    assert_signed_with(&tenant, &[&second, &first]).await;
    let third = rotate("/tenants/a/callback_secret?overlap=0").await;
    assert_signed_with(&tenant, &[&third]).await;
    let own = rotate("/tenants/default/callback_secret").await;
    assert_signed_with(&operator, &[&own, CONFIGURED]).await;

    tenant.submit(calling(&gone)).await;
    gavel.server.wait_for_log("try 1 of 12 failed, giving up: it answered 410").await;
    let busy = Listener::answering(|_, _| Answer::Later(429, 7200)).await;
    tenant.submit(calling(&busy)).await;
    gavel.server.wait_for_log("try 1 of 12 failed, next in 7200.0s").await;

    let failing = Listener::answering(|_, _| Answer::Status(500)).await;
    tenant.submit(calling(&failing)).await;
    failing.wait_for(1).await;
    operator.put("/tenants/a", &json!({})).await.expect(200);
    gavel.server.wait_for_log("is a private or loopback address").await;
}
